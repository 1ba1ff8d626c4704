import { parentPort } from 'node:worker_threads';
import { serve } from './serve.js';

parentPort?.on('message', (request) => serve(request, (reply) => parentPort?.postMessage(reply)));
