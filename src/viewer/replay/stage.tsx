import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../protocol/errors.js';
import type { Step } from '../../protocol/methods/timeline.js';
import { Icon } from '../shared/icon.js';
import { useWhile } from '../shared/store.js';
import type { Phase } from './pace.js';
import { type FrameSource, Projector } from './projector.js';

/** A step's frame with its clicks, or why there is none. */
export function Stage({ step, phase, source }: { step: Step; phase: Phase; source: FrameSource }) {
  const projector = useMemo(() => new Projector(source), [source]);
  const holder = useRef<HTMLDivElement>(null);
  const [drawn, setDrawn] = useState<{ id?: number; problem?: string }>({});
  const id = phase === 'before' ? step.frameBefore : step.frameAfter;
  useLayoutEffect(() => holder.current?.replaceChildren(projector.canvas), [projector]);
  useWhile(
    async (signal) => {
      if (id === undefined) return;
      const problem = await projector
        .show(id, signal)
        .then((isKept) => (isKept ? undefined : 'This frame is no longer kept.'), messageOf);
      if (!signal.aborted) setDrawn({ id, problem });
    },
    [projector, id],
  );
  const { width, height } = projector.canvas;
  const absent = step.heldBy
    ? `${step.heldBy} is in control. Nothing of a takeover is recorded.`
    : id === undefined
      ? 'This step has no frame.'
      : drawn.problem;
  return (
    <div class="projection" data-frame={absent ? undefined : drawn.id}>
      <div class="picture" hidden={Boolean(absent) || drawn.id === undefined}>
        <div ref={holder} role="img" aria-label={`The screen ${phase} the step`} />
        {drawn.id === id &&
          step.points?.map(({ x, y }, index) => (
            <span
              key={`${step.id} ${index}`}
              class={`click ${phase}`}
              style={{ left: `${(100 * x) / width}%`, top: `${(100 * y) / height}%` }}
            />
          ))}
      </div>
      {absent && (
        <p class="muted">
          <Icon name={step.heldBy ? 'lock' : 'screen'} /> <bdi>{absent}</bdi>
        </p>
      )}
    </div>
  );
}
