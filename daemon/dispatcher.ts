import type { Logger } from 'pino';
import { admit } from '../src/computers/admission.js';
import { checkExpectation } from '../src/computers/computer.js';
import type { ItemSink, Operation } from '../src/fence/operation.js';
import { abortable } from '../src/protocol/async.js';
import { ComputerError } from '../src/protocol/errors.js';
import { CALL_MS_DEFAULT, WAKE_MS_MAX } from '../src/protocol/limits.js';
import type { Method } from '../src/protocol/method.js';
import { isMethodName, methods } from '../src/protocol/methods.js';
import type { Expectation } from '../src/protocol/revision.js';
import { parseRequest } from '../src/protocol/validation.js';
import { explainFailure } from './failure.js';
import { handlers } from './handlers/index.js';
import type { Services } from './handlers/types.js';

export interface Request {
  method: string;
  params: unknown;
  /** The transport aborts it when the caller cancels or goes away. */
  operation: Operation;
  sink: ItemSink<unknown>;
}

/** The parameters that the dispatcher itself reads. A method's schema has those that its `needs` call for. */
interface Common {
  userId: string;
  botId: string;
  expect?: Expectation;
}

type Handler = (context: object, params: unknown) => unknown;

/** The one path of every call: parse, admit, work, validate, publish. */
export class Dispatcher {
  readonly #services: Services;
  readonly #log: Logger;

  constructor(services: Services, log: Logger) {
    this.#services = services;
    this.#log = log;
  }

  /** Rejects only with a ComputerError. The caller sends the outcome at once, before anything else can happen. */
  async dispatch(request: Request): Promise<unknown> {
    const { method: name, operation } = request;
    if (!isMethodName(name))
      throw new ComputerError('not-found', `There is no method ${JSON.stringify(name.slice(0, 100))}.`);
    const method: Method = methods[name];
    const startedAt = performance.now();
    const elapsed = () => Math.round(performance.now() - startedAt);
    try {
      const params = parseRequest(method.params, request.params ?? {}) as Common;
      const result = await this.#run(method, handlers[name] as Handler, params, request);
      this.#log.debug({ method: name, ms: elapsed() }, 'call');
      return result;
    } catch (thrown) {
      const error = ComputerError.from(thrown);
      if (error.code === 'provider-failure') this.#log.error({ method: name, err: error }, 'call failed');
      else this.#log.debug({ method: name, ms: elapsed(), code: error.code, reason: error.reason }, 'call refused');
      throw error;
    } finally {
      operation.allow(Infinity);
    }
  }

  async #run(method: Method, handler: Handler, params: Common, { operation, sink }: Request): Promise<unknown> {
    const { computers, workspace } = this.#services;
    const { botId, expect } = params;
    const validate = () => operation.signal.throwIfAborted();
    const work = async (prepared: object) => {
      operation.step = 'working';
      operation.allow(method.endless ? Infinity : (method.deadlineMs?.(params) ?? CALL_MS_DEFAULT));
      const fenced: ItemSink<unknown> = {
        ready: () => sink.ready(),
        send(item) {
          validate();
          sink.send(item);
        },
      };
      return handler({ ...this.#services, ...prepared, operation, sink: fenced }, params);
    };

    if (method.needs === 'daemon') return abortable(work({}), operation.signal);
    operation.allow(WAKE_MS_MAX);
    const computer = await abortable(computers.of(params.userId), operation.signal);
    if (method.needs === 'user') {
      const precondition = () => {
        validate();
        checkExpectation(computer, botId, expect);
      };
      precondition();
      return abortable(work({ computer, precondition }), operation.signal);
    }

    const claim = { botId, expect, dependsOn: method.dependsOn ?? [] };
    const { release, ...admitted } = await admit(computer, workspace.hooks, operation, claim);
    try {
      // These handlers watch the signal themselves, so that an interrupted one can still learn how far it got.
      const result = await work({ computer, ...admitted });
      validate();
      return result;
    } catch (error) {
      throw explainFailure(error, operation, { mutates: method.mutates === true, pinned: expect });
    } finally {
      release();
    }
  }
}
