import type { Logger } from 'pino';
import { Dispatcher } from '../dispatch/dispatcher.js';
import { createHandlers } from '../handlers/index.js';
import type { Services } from './types.js';

export function createDispatcher(services: Services, log: Logger): Dispatcher {
  return new Dispatcher(
    {
      ...services,
      handlers: createHandlers(services),
      onWork: (computer, principal, botId) => services.forks.noteWork(computer, principal, botId),
    },
    log,
  );
}
