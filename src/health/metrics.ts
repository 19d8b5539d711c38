import { readdirSync } from 'node:fs';
import { Counter, Gauge, Histogram, Registry } from 'prom-client';

const SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120];

/**
 * What `/metrics` shows. No label holds text from a caller, so no label names a User, and the number of series is
 * bounded.
 */
export class Metrics {
  readonly #registry = new Registry();
  readonly contentType = this.#registry.contentType;
  readonly calls = this.#histogram(
    'call_duration_seconds',
    'Calls that have ended, less the endless streams.',
    'method',
  );
  readonly failures = this.#counter('call_failures_total', 'Calls that have failed.', 'method', 'code');
  readonly invalidations = this.#counter('invalidations_total', 'Calls that the fence has voided.', 'reason');
  readonly rebinds = this.#counter('rebinds_total', 'Backends that were bound.', 'reason');
  readonly losses = this.#counter('backends_lost_total', 'Backends that ended without being asked to.', 'cause');
  readonly syncLag = this.#histogram('sync_lag_seconds', 'From hearing of a changed file to the end of its sync.');
  readonly streams = new Gauge({
    ...this.#named('streams_open', 'Endless streams that are open.'),
    labelNames: ['method'],
  });
  readonly streamItems = this.#counter('stream_items_total', 'Items, such as frames, that were sent.', 'method');
  readonly streamBytes = this.#counter('stream_bytes_total', 'The bytes in those items.', 'method');

  /** The library's default process metrics are not used, since they sample the event loop a hundred times a second. */
  constructor() {
    this.gauge('memory_bytes', "The daemon's memory.", 'kind', () => {
      const { rss, heapUsed, external } = process.memoryUsage();
      return { resident: rss, heap: heapUsed, external };
    });
    this.gauge('descriptors', "The daemon's file descriptors.", 'state', () => ({
      open: readdirSync('/dev/fd').length,
    }));
  }

  /** Adds a gauge that is read at each scrape. `read` returns a number for each value of `label`. */
  gauge(
    name: string,
    help: string,
    label: string,
    read: () => Record<string, number> | Promise<Record<string, number>>,
  ): void {
    new Gauge({
      ...this.#named(name, help),
      labelNames: [label],
      async collect() {
        const figures = await read();
        this.reset();
        for (const [value, figure] of Object.entries(figures)) this.set({ [label]: value }, figure);
      },
    });
  }

  text(): Promise<string> {
    return this.#registry.metrics();
  }

  #named(name: string, help: string) {
    return { name: `computerd_${name}`, help, registers: [this.#registry] };
  }

  #counter<Label extends string>(name: string, help: string, ...labelNames: Label[]): Counter<Label> {
    return new Counter({ ...this.#named(name, help), labelNames });
  }

  #histogram<Label extends string>(name: string, help: string, ...labelNames: Label[]): Histogram<Label> {
    return new Histogram({ ...this.#named(name, help), labelNames, buckets: SECONDS });
  }
}
