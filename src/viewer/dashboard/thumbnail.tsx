import { useRef, useState } from 'preact/hooks';
import { delay } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import type { ComputerOverview } from '../../protocol/methods/computer.js';
import { Icon, type IconName } from '../shared/icon.js';
import { useImage } from '../shared/images.js';
import { isOpen } from '../shared/line.js';
import { useStore, useWhile, whileHidden } from '../shared/store.js';
import { type Fleet, idsOf } from './fleet.js';

type Tenant = ComputerOverview['tenants'][number];

function placeholderOf(
  { state, leases }: ComputerOverview,
  { botId, desktopRunning }: Tenant,
): [IconName, string] | undefined {
  if (leases.some((lease) => (lease.botId ?? botId) === botId)) return ['lock', 'Taken over'];
  if (state === 'paused') return ['moon', 'Paused'];
  return state === 'running' && desktopRunning ? undefined : ['screen', 'No desktop'];
}

export function Thumbnail({ fleet, computer, tenant }: { fleet: Fleet; computer: ComputerOverview; tenant: Tenant }) {
  const isConnected = isOpen(useStore(fleet).line);
  const [icon, text] = placeholderOf(computer, tenant) ?? (isConnected ? [] : (['screen', 'Disconnected'] as const));
  return icon ? (
    <div class="thumbnail blank">
      <Icon name={icon} />
      {text}
    </div>
  ) : (
    <Live key={computer.backendGeneration} fleet={fleet} computer={computer} botId={tenant.botId} />
  );
}

function isOnScreen(element: Element | null): boolean {
  const box = element?.getBoundingClientRect();
  return box !== undefined && box.bottom > 0 && box.top < innerHeight;
}

function Live({ fleet, computer, botId }: { fleet: Fleet; computer: ComputerOverview; botId: string }) {
  const frame = useRef<HTMLDivElement>(null);
  const [bytes, setBytes] = useState<Uint8Array>();
  useWhile(
    async (signal) => {
      for (; ; await delay(SECOND_MS, signal).then(() => whileHidden(signal))) {
        if (!isOnScreen(frame.current)) continue;
        const taken = await fleet.line
          .call('screen.thumbnail', { ...idsOf(computer), botId, maxWidth: 640 })
          .catch(() => undefined);
        setBytes(taken?.bytes);
      }
    },
    [computer.computerId, botId],
  );
  const url = useImage(bytes, 'image/jpeg');
  return (
    <div ref={frame} class="thumbnail">
      {url && <img src={url} alt={`The desktop of ${botId}`} />}
    </div>
  );
}
