import { delay } from '../../src/base/async.js';
import { SECOND_MS } from '../../src/base/units.js';
import { type MigrationOptions, migrateStore } from '../../src/migration/migrate.js';
import { Heartbeat } from '../../src/stores/heartbeat.js';
import type { Config } from '../config/config.js';
import { extendStart } from '../service/notify.js';

const STOP_SIGNALS = ['SIGTERM', 'SIGINT'];

export function migrate(
  { ownerSilenceMs }: Config,
  { ownerId, ...options }: Pick<MigrationOptions, 'store' | 'key' | 'log'> & { ownerId: string },
): Promise<void> {
  // Not the daemon's own heartbeat, which would say that it serves its Users.
  const holder = `${ownerId}-migration`;
  const heartbeat = new Heartbeat(options.store, holder, ownerSilenceMs);
  // A migration may take hours, and may be cut short anywhere. So a stop does not wait for it.
  const quit = () => {
    options.log.info('stopped; the next start goes on with the conversion');
    process.exit(0);
  };
  const onBusy = () => {
    extendStart();
    for (const signal of STOP_SIGNALS) process.off(signal, quit).on(signal, quit);
  };
  return migrateStore({ ...options, holder, heartbeat, onBusy, pause: () => delay(SECOND_MS) }).finally(() => {
    for (const signal of STOP_SIGNALS) process.off(signal, quit);
  });
}
