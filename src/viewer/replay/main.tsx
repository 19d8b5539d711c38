/** The page that `computerd timeline export` writes. Its steps and frames are in its own data blocks. */
import { render } from 'preact';
import type { RecordedFrame, Step } from '../../protocol/methods/timeline.js';
import { Player } from './player.js';

type Exported = RecordedFrame & { since?: number };

function blockOf<Data>(id: string): Data | undefined {
  const text = document.getElementById(id)?.textContent;
  const withBytes = (key: string, value: string) =>
    key === 'bytes' ? Uint8Array.from(atob(value), (character) => character.charCodeAt(0)) : value;
  return text ? JSON.parse(text, withBytes) : undefined;
}

async function source(id: number, shown?: number): Promise<RecordedFrame | undefined> {
  const frame = blockOf<Exported>(`frame-${id}`);
  if (!frame || frame.key || frame.since === shown) return frame;
  const below = await source(frame.since ?? 0, shown);
  return below && { ...below, rectangles: [...below.rectangles, ...frame.rectangles] };
}

const { name = '', steps = [] } = blockOf<{ name: string; steps: Step[] }>('replay') ?? {};
document.title = `${name} · Replay`;
render(
  <>
    <header class="bar">
      <h1>
        <bdi>{name}</bdi> <small>Replay</small>
      </h1>
    </header>
    <main class="exported">
      <Player steps={steps} source={source} />
    </main>
  </>,
  document.body,
);
