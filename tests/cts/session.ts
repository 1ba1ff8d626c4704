// Requests to Lanewise, and WebGPU's errors.
import { encode, type Field, receiveMessage, type Transport } from './transport.js';

export class GPUError {
  constructor(readonly message: string) {}
}
export class GPUValidationError extends GPUError {}
export class GPUInternalError extends GPUError {}
export class GPUOutOfMemoryError extends GPUError {}

export class GPUPipelineError extends Error {
  override readonly name = 'GPUPipelineError';
  readonly reason: string;

  constructor(message: string, options: { reason: string }) {
    super(message);
    this.reason = options.reason;
  }
}

/** An error that Lanewise reported. */
export class Failure {
  constructor(
    readonly kind: string,
    readonly message: string,
    readonly line = 0,
    readonly column = 0,
  ) {}

  /** Only a fault in the shader or its arguments may satisfy a case that expects an error. */
  toError(): GPUError {
    const invalid = /compil|entry|argument|grid/i.test(this.kind);
    return invalid ? new GPUValidationError(this.message) : new GPUInternalError(`${this.kind}: ${this.message}`);
  }
}

export class Session {
  private lastId = 0;
  /** Whether a request with no reply may have failed. */
  unsettled = false;

  constructor(
    private readonly transport: Transport,
    /** What is thrown at a case that needs textures or a graphics stage. */
    readonly outOfScope: (what: string) => Error = (what) => new Error(`Lanewise has no ${what}`),
  ) {}

  begin(name: string): void {
    this.lastId = 0;
    this.transport.begin(name);
    this.tell('reset');
    this.unsettled = false;
  }

  newId(): number {
    return ++this.lastId;
  }

  tell(...request: Field[]): void {
    this.transport.send(encode(request));
    this.unsettled = true;
  }

  ask(...request: Field[]): Buffer[] | Failure {
    this.transport.send(encode(request));
    this.unsettled = false;
    const [status, ...fields] = receiveMessage(this.transport);
    if (String(status) === 'ok') return fields;
    const [message, line, column] = fields.map(String);
    return new Failure(String(status), message, Number(line), Number(column));
  }
}
