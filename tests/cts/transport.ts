// Three ways to answer the provider's requests: a live server, one whose requests are recorded, and stored replies.
// server.cpp describes the messages.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export type Field = string | number | Uint8Array;

export interface Transport {
  /** Starts a case, which shares nothing with those before it. */
  begin(name: string): void;
  send(message: Buffer): void;
  /** Exactly that many bytes of the replies. */
  receive(size: number): Buffer;
}

function length(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(4);
  bytes.writeUInt32LE(value);
  return bytes;
}

export function encode(fields: Field[]): Buffer {
  const parts = fields.map((field) => (field instanceof Uint8Array ? field : Buffer.from(String(field))));
  return Buffer.concat([length(parts.length), ...parts.flatMap((part) => [length(part.length), part])]);
}

export function receiveMessage(transport: Transport): Buffer[] {
  const next = () => transport.receive(4).readUInt32LE();
  return Array.from({ length: next() }, () => transport.receive(next()));
}

/** WebGPU reports errors before a call returns, so the server is reached through pipes that block. */
class ServerProcess {
  readonly requests: number;
  readonly replies: number;
  private readonly child: ChildProcess;

  constructor(device: string) {
    const folder = fs.mkdtempSync(join(tmpdir(), 'lanewise-cts-'));
    const pipes = [join(folder, 'requests'), join(folder, 'replies')];
    execFileSync('mkfifo', pipes);
    const command = ['exec "$0" "$1" < "$2" > "$3"', join(__dirname, '../bin/wgsl_server'), device, ...pipes];
    // Hardly a shader comes twice, so a cache would only cost time.
    const env = { ...process.env, LANEWISE_CACHE_MIB: '0' };
    this.child = spawn('sh', ['-c', ...command], { stdio: ['ignore', 'ignore', 'inherit'], env });
    this.child.unref();
    this.requests = fs.openSync(pipes[0], 'w');
    this.replies = fs.openSync(pipes[1], 'r');
    fs.rmSync(folder, { recursive: true });
  }

  close(): void {
    fs.closeSync(this.requests);
    fs.closeSync(this.replies);
  }
}

export class Live implements Transport {
  /** Unset once the server has died, until the next case. */
  private server?: ServerProcess;
  private unsent: Buffer[] = [];
  private unread = Buffer.alloc(0);
  private readonly chunk = Buffer.allocUnsafe(1 << 16);

  constructor(private readonly device: string) {}

  begin(_name: string): void {
    this.server ??= new ServerProcess(this.device);
    this.unsent = [];
  }

  send(message: Buffer): void {
    this.unsent.push(message);
  }

  receive(size: number): Buffer {
    if (this.unread.length < size) this.fetch(size);
    const bytes = this.unread.subarray(0, size);
    this.unread = this.unread.subarray(size);
    return bytes;
  }

  private fetch(size: number): void {
    const chunks = [this.unread];
    try {
      if (this.server === undefined) throw new Error('it is gone');
      if (this.unsent.length > 0) fs.writeFileSync(this.server.requests, Buffer.concat(this.unsent.splice(0)));
      for (let have = this.unread.length; have < size; ) {
        const count = fs.readSync(this.server.replies, this.chunk);
        if (count === 0) throw new Error('its replies ended');
        chunks.push(Buffer.from(this.chunk.subarray(0, count)));
        have += count;
      }
      this.unread = Buffer.concat(chunks);
    } catch (cause) {
      this.server?.close();
      this.server = undefined;
      this.unread = Buffer.alloc(0);
      throw new Error(`the server crashed or hung: ${cause}`);
    }
  }
}

/** Writes each case's requests to a file, for `wgsl_server DEVICE FILE...` to answer on another machine. */
export class Recording extends Live {
  private file = '';

  constructor(
    device: string,
    private readonly folder: string,
  ) {
    super(device);
    fs.mkdirSync(folder, { recursive: true });
  }

  override begin(name: string): void {
    super.begin(name);
    this.file = join(this.folder, `${name}.requests`);
    fs.writeFileSync(this.file, '');
  }

  override send(message: Buffer): void {
    super.send(message);
    fs.appendFileSync(this.file, message);
  }
}

/** Gives a case the replies that a device gave to its recording, as long as it asks what it asked then. */
export class Replaying implements Transport {
  private requests = Buffer.alloc(0);
  private replies = Buffer.alloc(0);

  constructor(
    private readonly device: string,
    private readonly folder: string,
  ) {}

  begin(name: string): void {
    const file = join(this.folder, `${name}.requests`);
    const contents = (path: string) => (fs.existsSync(path) ? fs.readFileSync(path) : Buffer.alloc(0));
    this.requests = contents(file);
    this.replies = contents(`${file}.${this.device}`);
  }

  send(message: Buffer): void {
    const matches = message.equals(this.requests.subarray(0, message.length));
    this.requests = this.requests.subarray(message.length);
    if (!matches) this.replies = Buffer.alloc(0);
  }

  receive(size: number): Buffer {
    if (this.replies.length < size) throw new Error('no reply: the device gave none, or the case left its recording');
    const bytes = this.replies.subarray(0, size);
    this.replies = this.replies.subarray(size);
    return bytes;
  }
}
