// What a worker does.
import { messageOf } from '../errors.js';
import { ENDED, joinWork } from '../launch/work.js';
import { instantiateNow } from '../module.js';

/** @import { Instance } from '../module.js' */
/** @import { Reply, Request } from './pool.js' */

/** @type {Map<number, Instance>} By kernel. */
const instances = new Map();

/**
 * @param {Request} request
 * @param {(reply: Reply) => void} reply
 */
export function serve(request, reply) {
  if (request.type === 'work') {
    const { work, thread } = request;
    if (!joinWork(work, /** @type {Instance} */ (instances.get(work.kernel)), thread)) return;
    Atomics.notify(work.counters, ENDED);
    reply({ type: 'ended' });
  } else if (request.type === 'free') {
    instances.delete(request.kernel);
  } else {
    try {
      instances.set(request.kernel, instantiateNow(request.module, request.memory, request.tables));
      reply({ type: 'loaded', kernel: request.kernel });
    } catch (error) {
      reply({ type: 'failed', reason: messageOf(error) });
    }
  }
}
