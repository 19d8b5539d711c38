/** What the dispatcher tells `/metrics` of each call. */
import type { ItemSink } from '../../src/fence/operation.js';
import type { Metrics } from '../../src/health/metrics.js';
import { changes } from '../../src/protocol/changes.js';
import type { ComputerError } from '../../src/protocol/errors.js';
import type { Method } from '../../src/protocol/method.js';
import { type MethodName, methods } from '../../src/protocol/methods.js';

const REASONS = Object.values(changes).map(({ reason }) => reason);

interface Measure {
  sink: ItemSink<unknown>;
  end(error?: ComputerError): void;
}

function bytesIn(value: unknown): number {
  if (value instanceof Uint8Array) return value.length;
  return typeof value === 'object' && value !== null
    ? Object.values(value).reduce((sum: number, part) => sum + bytesIn(part), 0)
    : 0;
}

export function measure(metrics: Metrics, method: MethodName, sink: ItemSink<unknown>): Measure {
  const { endless }: Method = methods[method];
  const stopTimer = endless ? undefined : metrics.calls.startTimer({ method });
  if (endless) metrics.streams.inc({ method });
  return {
    sink: {
      ready: () => sink.ready(),
      send(item) {
        sink.send(item);
        metrics.streamItems.inc({ method });
        metrics.streamBytes.inc({ method }, bytesIn(item));
      },
    },
    end(error) {
      stopTimer?.();
      if (endless) metrics.streams.dec({ method });
      if (error) metrics.failures.inc({ method, code: error.code });
      // A guest can send any text as the reason, so only known reasons become labels.
      if (error?.code === 'revision-invalidated')
        metrics.invalidations.inc({ reason: REASONS.find((reason) => reason === error.reason) ?? 'other' });
    },
  };
}
