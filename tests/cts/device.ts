// The compute slice of WebGPU's device. Every judgement of a shader is Lanewise's, with the pedantic option on. Only
// WebGPU's own limits are applied here.
import {
  type BindGroup,
  type BindGroupLayout,
  GPUBuffer,
  GPUCommandEncoder,
  GPUComputePipeline,
  GPUQueue,
  type PipelineLayout,
} from './resources.js';
import {
  Failure,
  type GPUError,
  GPUInternalError,
  GPUPipelineError,
  GPUValidationError,
  type Session,
} from './session.js';

/** What a recording keeps within, so that one made on the CPU suits a GPU. */
export const portableLimits = {
  maxBindGroups: 4,
  maxBindingsPerBindGroup: 1000,
  maxDynamicUniformBuffersPerPipelineLayout: 8,
  maxDynamicStorageBuffersPerPipelineLayout: 4,
  maxStorageBuffersPerShaderStage: 8,
  maxUniformBuffersPerShaderStage: 12,
  maxUniformBufferBindingSize: 1 << 16,
  maxStorageBufferBindingSize: 1 << 27,
  minUniformBufferOffsetAlignment: 256,
  minStorageBufferOffsetAlignment: 256,
  maxBufferSize: 1 << 28,
  maxComputeWorkgroupStorageSize: 1 << 15,
  maxComputeInvocationsPerWorkgroup: 1024,
  maxComputeWorkgroupSizeX: 1024,
  maxComputeWorkgroupSizeY: 1024,
  maxComputeWorkgroupSizeZ: 64,
  maxComputeWorkgroupsPerDimension: 65535,
};

export type Limits = typeof portableLimits;

/** With the workgroups that the session's device really allows. */
export function deviceLimits(session: Session): Limits {
  session.begin('');
  const reply = session.ask('limits');
  if (reply instanceof Failure) throw new Error(reply.message);
  const [invocations, x, y, z, bytes] = reply.map((field) => Number(String(field)));
  return {
    ...portableLimits,
    maxComputeInvocationsPerWorkgroup: invocations,
    maxComputeWorkgroupSizeX: x,
    maxComputeWorkgroupSizeY: y,
    maxComputeWorkgroupSizeZ: z,
    maxComputeWorkgroupStorageSize: bytes,
  };
}

export const adapterInfo = { vendor: 'lanewise', subgroupMinSize: 32, subgroupMaxSize: 32 };

class GPUShaderModule {
  constructor(
    readonly code: string,
    private readonly failure?: Failure,
  ) {}

  async getCompilationInfo() {
    const failures = this.failure === undefined ? [] : [this.failure];
    return {
      messages: failures.map(({ message, line, column }) => ({
        type: 'error',
        message,
        lineNum: line,
        linePos: column,
      })),
    };
  }
}

interface PipelineDescriptor {
  layout: PipelineLayout;
  compute: { module: GPUShaderModule; entryPoint?: string; constants?: Record<string, number> };
}

function exceedsLimits([x, y, z, workgroupBytes]: number[], limits: Limits): boolean {
  return (
    x > limits.maxComputeWorkgroupSizeX ||
    y > limits.maxComputeWorkgroupSizeY ||
    z > limits.maxComputeWorkgroupSizeZ ||
    x * y * z > limits.maxComputeInvocationsPerWorkgroup ||
    workgroupBytes > limits.maxComputeWorkgroupStorageSize
  );
}

/** `String` would lose the sign of a zero. */
function numberText(value: number): string {
  return Object.is(value, -0) ? '-0' : String(Number(value));
}

export class GPUDevice extends EventTarget {
  readonly adapterInfo = adapterInfo;
  readonly queue: GPUQueue;
  readonly lost: Promise<{ reason: string }>;
  destroy = () => {};
  private readonly scopes: { filter: string; error: GPUError | null }[] = [];

  constructor(
    private readonly session: Session,
    readonly features: Set<string>,
    readonly limits: Limits,
  ) {
    super();
    this.queue = new GPUQueue(session);
    this.lost = new Promise((resolve) => {
      this.destroy = () => resolve({ reason: 'destroyed' });
    });
  }

  pushErrorScope(filter: string): void {
    this.scopes.push({ filter, error: null });
  }

  async popErrorScope(): Promise<GPUError | null> {
    const scope = this.scopes.at(-1);
    if (scope === undefined) throw Object.assign(new Error('no error scope is open'), { name: 'OperationError' });
    try {
      const reply = this.session.unsettled ? this.session.ask('wait') : [];
      if (reply instanceof Failure) this.report(reply.toError());
    } finally {
      this.scopes.pop();
    }
    return scope.error;
  }

  createShaderModule({ code }: { code: string }): GPUShaderModule {
    const reply = this.session.ask('check', 'case.wgsl', code, 1, '');
    if (!(reply instanceof Failure)) return new GPUShaderModule(code);
    this.report(reply.toError());
    return new GPUShaderModule(code, reply);
  }

  createComputePipeline(descriptor: PipelineDescriptor): GPUComputePipeline {
    const pipeline = this.pipeline(descriptor);
    if (pipeline instanceof GPUComputePipeline) return pipeline;
    this.report(pipeline);
    return new GPUComputePipeline(0, [], 'auto', pipeline.message);
  }

  async createComputePipelineAsync(descriptor: PipelineDescriptor): Promise<GPUComputePipeline> {
    const pipeline = this.pipeline(descriptor);
    if (pipeline instanceof GPUComputePipeline) return pipeline;
    throw new GPUPipelineError(pipeline.message, {
      reason: pipeline instanceof GPUInternalError ? 'internal' : 'validation',
    });
  }

  createBuffer({ size, usage, mappedAtCreation = false }: { size: number; usage: number; mappedAtCreation?: boolean }) {
    return new GPUBuffer(this.session, size, usage, mappedAtCreation);
  }

  createCommandEncoder = () => new GPUCommandEncoder();
  createBindGroup = (group: BindGroup) => group;
  createBindGroupLayout = (layout: BindGroupLayout) => layout;
  createPipelineLayout = (layout: PipelineLayout) => layout;

  createTexture = () => this.refuse('textures');
  createSampler = () => this.refuse('samplers');
  createRenderPipeline = () => this.refuse('graphics stages');
  createRenderPipelineAsync = () => this.refuse('graphics stages');

  private refuse(what: string): never {
    throw this.session.outOfScope(what);
  }

  private report(error: GPUError): void {
    const filter = error instanceof GPUValidationError ? 'validation' : 'internal';
    const scope = this.scopes.findLast((each) => each.filter === filter);
    if (scope === undefined) throw new Error(`an error that no scope catches: ${error.message}`);
    scope.error ??= error;
  }

  private pipeline({ compute, layout }: PipelineDescriptor): GPUComputePipeline | GPUError {
    const { module, entryPoint = '', constants = {} } = compute;
    const overrides = Object.entries(constants).flatMap(([name, value]) => [name, numberText(value)]);
    const id = this.session.newId();
    const reply = this.session.ask('pipeline', id, 'case.wgsl', module.code, 1, entryPoint, ...overrides);
    if (reply instanceof Failure) {
      return reply.message.includes('has no textures') ? this.refuse('textures') : reply.toError();
    }
    const numbers = reply.map((field) => Number(String(field)));
    if (exceedsLimits(numbers.splice(0, 4), this.limits)) {
      return new GPUValidationError("the workgroup exceeds the device's limits");
    }
    const bindings: [number, number][] = [];
    for (let at = 0; at < numbers.length; at += 2) bindings.push([numbers[at], numbers[at + 1]]);
    return new GPUComputePipeline(id, bindings, layout);
  }
}
