// Checked by tsc and never run: what the declarations allow and refuse.
import { compile, KernelRuntime, RuntimeError } from 'lanewise';

const runtime = new KernelRuntime({ workers: 2 });
const kernel = await runtime.load(compile('', { entry: 'main' }).bytes);

runtime.upload(new Float32Array(1)).read() satisfies Float32Array;
runtime.upload(new Uint8Array(1)).type satisfies 'u8';
runtime.upload([1], 'f16').view() satisfies Uint16Array;
runtime.alloc('u32', 2).as('i64').read() satisfies BigInt64Array;
kernel.call(1, 2n) satisfies number;
await kernel.launchAsync({ grid: [1, 2], uniforms: { light: { at: [0, 1] } } }, runtime.alloc('f32', 1), null);

export const isFault = (error: unknown) => error instanceof RuntimeError && error.kind === 'fault';

// @ts-expect-error There is no such type.
runtime.alloc('float', 1);
// @ts-expect-error A plain array needs a type.
runtime.upload([1]);
// @ts-expect-error Text is no argument.
kernel.launch({ grid: 1 }, '1');
