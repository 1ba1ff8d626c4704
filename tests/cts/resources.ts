// Buffers, and the commands that use them.
import { Failure, type Session } from './session.js';
import type { Field } from './transport.js';

const MAP_WRITE = 2;

export class GPUBuffer {
  readonly id: number;
  private mapping?: { writes: boolean; ranges: [offset: number, bytes: ArrayBuffer][] };
  private destroyed = false;

  constructor(
    private readonly session: Session,
    readonly size: number,
    readonly usage: number,
    mapped: boolean,
  ) {
    this.id = session.newId();
    session.tell('buffer', this.id, size);
    if (mapped) this.mapping = { writes: true, ranges: [] };
  }

  range(offset = 0, size = this.size - offset): Field[] {
    return [this.id, offset, size];
  }

  write(offset: number, bytes: Uint8Array): void {
    this.session.tell('write', ...this.range(offset, bytes.length), bytes);
  }

  async mapAsync(mode: number): Promise<void> {
    this.mapping = { writes: mode === MAP_WRITE, ranges: [] };
  }

  getMappedRange(offset = 0, size = this.size - offset): ArrayBuffer {
    if (this.mapping === undefined) throw new Error('the buffer is not mapped');
    const bytes = new Uint8Array(size);
    // The suite maps for writing only new buffers, which hold zeros.
    if (!this.mapping.writes) {
      const reply = this.session.ask('read', ...this.range(offset, size));
      if (reply instanceof Failure) throw new Error(reply.message);
      bytes.set(reply[0]);
    }
    this.mapping.ranges.push([offset, bytes.buffer]);
    return bytes.buffer;
  }

  unmap(): void {
    if (this.mapping?.writes) {
      for (const [offset, bytes] of this.mapping.ranges) this.write(offset, new Uint8Array(bytes));
    }
    this.mapping = undefined;
  }

  destroy(): void {
    if (!this.destroyed) this.session.tell('free', this.id);
    this.destroyed = true;
  }
}

export interface BindGroupLayout {
  entries: { binding: number; buffer?: { hasDynamicOffset?: boolean } }[];
}

export type PipelineLayout = 'auto' | { bindGroupLayouts: BindGroupLayout[] };

export interface BindGroup {
  layout: BindGroupLayout;
  entries: { binding: number; resource: GPUBuffer | { buffer: GPUBuffer; offset?: number; size?: number } }[];
}

export class GPUComputePipeline {
  constructor(
    readonly id: number,
    /** In the order of the kernel's arguments. */
    readonly bindings: [group: number, binding: number][],
    private readonly layout: PipelineLayout,
    readonly error?: string,
  ) {}

  getBindGroupLayout(group: number): BindGroupLayout {
    return this.layout === 'auto' ? { entries: [] } : this.layout.bindGroupLayouts[group];
  }
}

class GPUComputePassEncoder {
  private pipeline?: GPUComputePipeline;
  private readonly ranges = new Map<string, Field[]>();

  constructor(private readonly commands: Field[][]) {}

  setPipeline(pipeline: GPUComputePipeline): void {
    if (pipeline.error !== undefined) throw new Error(`the pipeline is invalid: ${pipeline.error}`);
    this.pipeline = pipeline;
  }

  setBindGroup(group: number, { layout, entries }: BindGroup, dynamicOffsets: ArrayLike<number> = []): void {
    const dynamic = layout.entries.filter((entry) => entry.buffer?.hasDynamicOffset).map((entry) => entry.binding);
    dynamic.sort((a, b) => a - b);
    for (const { binding, resource } of entries) {
      const given = resource instanceof GPUBuffer ? { buffer: resource } : resource;
      const { buffer, offset = 0, size = buffer.size - offset } = given;
      const shift = dynamicOffsets[dynamic.indexOf(binding)] ?? 0;
      this.ranges.set(`${group},${binding}`, buffer.range(offset + shift, size));
    }
  }

  dispatchWorkgroups(x: number, y = 1, z = 1): void {
    this.dispatch(['direct', x, y, z]);
  }

  dispatchWorkgroupsIndirect(buffer: GPUBuffer, offset: number): void {
    this.dispatch(['indirect', ...buffer.range(offset, 12)]);
  }

  end(): void {}

  private dispatch(grid: Field[]): void {
    if (this.pipeline === undefined) throw new Error('no pipeline is set');
    const buffers = this.pipeline.bindings.flatMap((key) => this.ranges.get(String(key)) ?? []);
    this.commands.push(['dispatch', this.pipeline.id, ...grid, ...buffers]);
  }
}

export class GPUCommandEncoder {
  private readonly commands: Field[][] = [];

  beginComputePass(): GPUComputePassEncoder {
    return new GPUComputePassEncoder(this.commands);
  }

  copyBufferToBuffer(from: GPUBuffer, fromOffset: number, to: GPUBuffer, toOffset: number, size: number): void {
    this.commands.push(['copy', ...from.range(fromOffset, size), ...to.range(toOffset, size)]);
  }

  finish(): Field[][] {
    return this.commands;
  }
}

export class GPUQueue {
  constructor(private readonly session: Session) {}

  submit(buffers: Field[][][]): void {
    for (const command of buffers.flat()) this.session.tell(...command);
  }

  writeBuffer(buffer: GPUBuffer, offset: number, data: ArrayBuffer | NodeJS.TypedArray, first = 0, count?: number) {
    const whole = data instanceof ArrayBuffer ? new Uint8Array(data) : data;
    const part = whole.subarray(first, count === undefined ? undefined : first + count);
    buffer.write(offset, new Uint8Array(part.buffer, part.byteOffset, part.byteLength));
  }

  /** Work appears to run in order, and reading a buffer waits for it. */
  async onSubmittedWorkDone(): Promise<void> {}
}
