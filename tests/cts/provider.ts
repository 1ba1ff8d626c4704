// What the suite takes for `navigator.gpu`. Its own tools/run_node can load build/cts/provider.cjs too.
import { adapterInfo, deviceLimits, GPUDevice, type Limits } from './device.js';
import { GPUInternalError, GPUOutOfMemoryError, GPUPipelineError, GPUValidationError, Session } from './session.js';
import { Live } from './transport.js';

const FEATURES = [
  'core-features-and-limits',
  'shader-f16',
  'subgroups',
  'clip-distances',
  'dual-source-blending',
  'primitive-index',
];

const LANGUAGE_FEATURES = [
  'readonly_and_readwrite_storage_textures',
  'packed_4x8_integer_dot_product',
  'unrestricted_pointer_parameters',
  'pointer_composite_access',
  'uniform_buffer_standard_layout',
  'subgroup_id',
  'subgroup_uniformity',
];

function flags(names: string): Record<string, number> {
  return Object.fromEntries(names.split(' ').map((name, bit) => [name, 1 << bit]));
}

Object.assign(globalThis, {
  GPUDevice,
  GPUInternalError,
  GPUOutOfMemoryError,
  GPUPipelineError,
  GPUValidationError,
  GPUBufferUsage: flags('MAP_READ MAP_WRITE COPY_SRC COPY_DST INDEX VERTEX UNIFORM STORAGE INDIRECT QUERY_RESOLVE'),
  GPUTextureUsage: flags('COPY_SRC COPY_DST TEXTURE_BINDING STORAGE_BINDING RENDER_ATTACHMENT'),
  GPUMapMode: flags('READ WRITE'),
  GPUShaderStage: flags('VERTEX FRAGMENT COMPUTE'),
});

export function gpuOn(session: Session, limits: Limits) {
  const adapter = {
    features: new Set(FEATURES),
    limits,
    info: adapterInfo,
    requestDevice: async (descriptor?: { requiredFeatures?: Iterable<string> }) =>
      new GPUDevice(session, new Set([FEATURES[0], ...(descriptor?.requiredFeatures ?? [])]), limits),
  };
  return { wgslLanguageFeatures: new Set(LANGUAGE_FEATURES), requestAdapter: async () => adapter };
}

/** The one flag is `device=NAME`. */
export function create(given: string[]) {
  const session = new Session(new Live(given.find((flag) => flag.startsWith('device='))?.slice(7) ?? 'cpu'));
  return gpuOn(session, deviceLimits(session));
}
