import { filesize } from 'filesize';
import { usePolled } from '../../shared/store.js';
import { idsOf } from '../fleet.js';
import { timeOf } from '../words.js';
import { pill, Section, type TabProps } from './section.js';

export function Network({ fleet, computer }: TabProps) {
  const log = usePolled(() => fleet.line.call('network.log', idsOf(computer)), []);
  return (
    <Section
      title="Through the gateway"
      of={log}
      none={computer.connectivity === 'direct' ? 'It is connected directly, so nothing is logged.' : 'Nothing yet.'}
      rows={({ entries }) =>
        entries.map(({ host, port, allowed, reason, failure, connections, sentBytes, receivedBytes, lastAt }) => ({
          name: `${host}:${port}`,
          text: [
            failure ??
              reason?.replaceAll('_', ' ') ??
              `${filesize(sentBytes)} sent, ${filesize(receivedBytes)} received`,
            connections === 1 ? 'once' : `${connections} times`,
            timeOf(lastAt),
          ].join(' · '),
          end: allowed ? pill(failure ? 'busy' : 'good', failure ? 'failed' : 'reached') : pill('bad', 'refused'),
        }))
      }
    />
  );
}
