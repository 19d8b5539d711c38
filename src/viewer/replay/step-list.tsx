import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Step } from '../../protocol/methods/timeline.js';

/** Only this many steps around the current one are in the page. */
const ROWS_MAX = 200;

export const toneOf = ({ outcome }: Step) => (outcome === 'ok' ? 'good' : outcome === 'unfinished' ? 'busy' : 'bad');

interface Props {
  steps: Step[];
  index: number;
  onChoose(index: number): void;
}

export function StepList({ steps, index, onChoose }: Props) {
  const [search, setSearch] = useState('');
  const list = useRef<HTMLOListElement>(null);
  const hasBots = useMemo(() => new Set(steps.flatMap(({ botId }) => botId ?? [])).size > 1, [steps]);
  const found = useMemo(() => {
    const wanted = search.trim().toLowerCase();
    const matches = ({ summary, detail, outcome, botId }: Step) =>
      [summary, detail, outcome, botId].some((text) => text?.toLowerCase().includes(wanted));
    return [...steps.entries()].filter(([, step]) => matches(step));
  }, [steps, search]);
  const nearest = found.findLastIndex(([at]) => at <= index);
  const first = Math.max(0, Math.min(nearest - ROWS_MAX / 2, found.length - ROWS_MAX));
  // `scrollIntoView` would move the whole page too.
  useLayoutEffect(() => {
    const [box, row] = [list.current, list.current?.querySelector<HTMLElement>('[aria-current=true]')];
    if (!box || !row) return;
    box.scrollTop = Math.min(
      row.offsetTop,
      Math.max(box.scrollTop, row.offsetTop + row.offsetHeight - box.clientHeight),
    );
  }, [index, search]);
  return (
    <div class="step-list">
      <input
        type="search"
        aria-label="Search the steps"
        placeholder="Search the steps"
        onInput={({ currentTarget }) => setSearch(currentTarget.value)}
      />
      <ol ref={list} aria-label="Steps">
        {found.slice(first, first + ROWS_MAX).map(([at, step]) => (
          <li key={step.id}>
            <button
              type="button"
              class={step.heldBy ? 'own' : ''}
              aria-current={at === index}
              onClick={() => onChoose(at)}
            >
              <time class="muted">{new Date(step.at).toLocaleTimeString()}</time>
              <span>
                {hasBots && step.botId && <bdi class="muted">{step.botId}: </bdi>}
                <bdi>{step.summary}</bdi>
              </span>
              {step.outcome !== 'ok' && <span class={`pill ${toneOf(step)}`}>{step.outcome}</span>}
            </button>
          </li>
        ))}
      </ol>
      {found.length === 0 && <p class="muted">No step matches.</p>}
      {found.length > ROWS_MAX && (
        <p class="muted">
          The {ROWS_MAX} nearest of {found.length.toLocaleString()} steps.
        </p>
      )}
    </div>
  );
}
