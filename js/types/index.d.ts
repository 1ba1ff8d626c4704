/** What `read` gives for each type of buffer. `bytes` fits any parameter. */
export interface ReadArrays {
  bytes: Uint8Array;
  bool: Uint8Array;
  i8: Int8Array;
  u8: Uint8Array;
  i16: Int16Array;
  u16: Uint16Array;
  i32: Int32Array;
  u32: Uint32Array;
  i64: BigInt64Array;
  u64: BigUint64Array;
  f16: Float32Array;
  bf16: Float32Array;
  f32: Float32Array;
  f64: Float64Array;
}

export type ElementType = keyof ReadArrays;

/** What `view` gives. A view of 16-bit floats shows their bits. */
export type ViewOf<T extends ElementType> = T extends 'f16' | 'bf16' ? Uint16Array : ReadArrays[T];

/** The type of buffer that `upload` makes of an array. */
export type ElementTypeOf<A> = A extends ArrayBuffer | DataView
  ? 'bytes'
  : A extends Uint8ClampedArray
    ? 'u8'
    : {
        [T in ElementType]: A extends ReadArrays[T] ? Exclude<T, 'bytes' | 'bool' | 'f16' | 'bf16'> : never;
      }[ElementType];

export type Scalar = number | bigint | boolean;
export type Data = ArrayLike<Scalar> | ArrayBuffer | DataView;

/** An argument. A vector or array is a list; a struct is an object, or a list of its numbers. */
export type Value = Scalar | Data | DeviceBuffer | null | readonly Value[] | { readonly [member: string]: Value };

export type Extent = number | readonly number[] | { x: number; y?: number; z?: number };

export interface LaunchOptions {
  /** How many workgroups. Give this or `threads`. */
  grid?: Extent;
  /** How many invocations; rounded up to whole workgroups. */
  threads?: Extent;
  /** A CUDA kernel's block; 256 by default. */
  block?: Extent;
  /** Bytes of dynamic shared memory. */
  shared?: number;
  /** Uniforms, immediates and by-value parameters, by name. Those given here take no position. */
  uniforms?: Record<string, Value>;
  /** New values for `__constant__` and `__device__` variables, which keep them. */
  constants?: Record<string, Value>;
}

export interface AsyncLaunchOptions extends LaunchOptions {
  /** Stops the kernel, even in an endless loop, and leaves its work unfinished. */
  signal?: AbortSignal;
}

export interface CompileOptions {
  /** By default WGSL if the source has `@compute`, and otherwise CUDA C++. */
  language?: 'cuda' | 'wgsl';
  /** The kernel, such as `sum<float, 256>`. Not needed where there is one, or one named `main`. */
  entry?: string;
  /** The blocks for which a CUDA kernel gets its fastest code; by default 256, or 16 by 16. Any other works too. */
  blocks?: readonly (number | readonly number[])[];
  defines?: Record<string, string | number>;
  includeDirs?: readonly string[];
  overrides?: Record<string, number | boolean>;
  faults?: 'report' | 'contain' | 'unchecked';
  pedantic?: boolean;
}

export interface RuntimeOptions {
  /** The memory's first size, in pages of 64 KiB; 16 by default. */
  initialPages?: number;
  /** The size that it may grow to; 65,536 (4 GiB) by default. */
  maximumPages?: number;
  /** How many threads to start; 0 by default. In a browser they need a cross-origin isolated page. */
  workers?: number;
  /** Takes what kernels print, in place of standard output or the console. */
  print?: (text: string) => void;
}

/** How a kernel lays out a value. Vectors and matrices are arrays; a `count` of 0 is decided by the buffer. */
export type Type = { name: string; size: number } & (
  | { kind: 'scalar'; scalar: Exclude<ElementType, 'bytes'> | 'pointer' }
  | { kind: 'array'; count: number; stride: number; element: Type }
  | { kind: 'struct'; members: { name: string; offset: number; type: Type }[] }
  | { kind: 'opaque' }
);

export interface Parameter {
  name: string;
  kind: 'buffer' | 'uniform' | 'value' | 'variable';
  type: Type;
  /** What a buffer's address must be a multiple of. */
  alignment: number;
  /** Whether its declaration allows writes. */
  writable: boolean;
  /** Whether the code can write it. */
  written: boolean;
  /** A variable's first contents in Base64, unless they are zeros. */
  initial?: string;
}

export interface KernelInterface {
  entry: string;
  language: 'cuda' | 'wgsl';
  /** In the order of positional arguments, with variables last. */
  parameters: Parameter[];
  workgroupSize: [number, number, number] | null;
  /** CUDA's `__launch_bounds__`, or 0. */
  maxThreads: number;
  workgroupBytes: number;
  result: Type | null;
}

export interface CompiledKernel {
  /** A WebAssembly module. */
  bytes: Uint8Array;
}

export type ErrorKind =
  | 'compile'
  | 'unsupported'
  | 'argument'
  | 'grid'
  | 'wrong-runtime'
  | 'freed'
  | 'out-of-memory'
  | 'fault'
  | 'file'
  | 'worker';

export class RuntimeError extends Error {
  readonly kind: ErrorKind;
  /** The line of a fault or of a compile error. */
  readonly location: { file: string; line: number } | undefined;
}

/** Compiles one kernel with the `lanewise` program on the PATH. It works only in Node. */
export function compile(source: string, options?: CompileOptions): CompiledKernel;

export interface DeviceBuffer<T extends ElementType = ElementType> {
  readonly type: T;
  readonly length: number;
  readonly byteLength: number;
  /** What a kernel's pointer to it holds. */
  readonly address: bigint;
  /** A copy of the contents. Filling an array `into` of the same length is several times quicker than making one. */
  read(into?: ReadArrays[T]): ReadArrays[T];
  /** Copies `data` in, from element `offset` on. */
  write(data: Data, offset?: number): void;
  /** The contents, with no copy. Take a new view after anything that may grow the memory, such as a launch. */
  view(): ViewOf<T>;
  /** The elements `[start, end)`, in the same memory. */
  subarray(start: number, end?: number): DeviceBuffer<T>;
  /** The same bytes as another type. */
  as<U extends ElementType>(type: U): DeviceBuffer<U>;
  /** Frees the memory, and so every buffer that `subarray` or `as` made of it. */
  free(): void;
}

export interface Kernel {
  readonly interface: KernelInterface;
  /** Runs the kernel to its end, and throws its fault if it has one. */
  launch(options: LaunchOptions, ...args: Value[]): void;
  /** Queues the kernel for the workers. With none, it runs at once. */
  launchAsync(options: AsyncLaunchOptions, ...args: Value[]): Promise<void>;
  /** Runs a kernel that returns a value. 64-bit integers come back as `bigint`. */
  call<Result extends Scalar = number>(...args: Value[]): Result;
  /** The memory of a `__device__` or `__constant__` variable. */
  variable(name: string): DeviceBuffer;
  /** Frees its variables and tables. */
  free(): void;
}

/** One memory, the kernels and buffers in it, and the workers that run them. */
export class KernelRuntime {
  constructor(options?: RuntimeOptions);
  readonly workers: number;
  /** The memory's present size. */
  readonly memoryBytes: number;
  /** Takes a module's bytes or URL. In Node it also takes source, or the path of a module or source file. */
  load(from: string | URL | ArrayBuffer | ArrayBufferView | CompiledKernel, options?: CompileOptions): Promise<Kernel>;
  /** A buffer of zeros. */
  alloc<T extends ElementType>(type: T, length: number): DeviceBuffer<T>;
  upload<A extends ArrayBufferView | ArrayBuffer>(data: A): DeviceBuffer<ElementTypeOf<A>>;
  upload<T extends ElementType>(data: Data, type: T): DeviceBuffer<T>;
  /** Frees every buffer. Kernels stay loaded, and their variables keep their values. */
  reset(): void;
  /** Finishes the queued launches and ends the workers. Later launches run on the calling thread. */
  close(): void;
}
