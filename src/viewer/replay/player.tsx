import { useEffect, useState } from 'preact/hooks';
import type { Step } from '../../protocol/methods/timeline.js';
import { Icon, type IconName } from '../shared/icon.js';
import { lengthOf, type Phase, stayMsOf } from './pace.js';
import type { FrameSource } from './projector.js';
import { Stage } from './stage.js';
import { StepList, toneOf } from './step-list.js';

/** A takeover lasts until the step that names its end. */
function lengthMsOf(steps: Step[], index: number): number | undefined {
  const { at = '', heldBy, durationMs } = steps[index] ?? {};
  const end =
    heldBy &&
    steps.slice(index).find(({ method, summary }) => method === 'control.release' && summary.startsWith(heldBy));
  return end ? Date.parse(end.at) - Date.parse(at) : durationMs;
}

export function Player({ steps, source }: { steps: Step[]; source: FrameSource }) {
  // The place is kept by id, since the oldest steps may go while new ones come.
  const [{ id, phase }, setPlace] = useState<{ id?: number; phase: Phase }>({ phase: 'before' });
  const [isPlaying, setPlaying] = useState(false);
  const [skipsIdle, setSkipsIdle] = useState(true);
  const index = Math.max(
    0,
    steps.findIndex((one) => one.id === id),
  );
  const [step, next] = [steps[index], steps[index + 1]];
  const go = (to: number) => setPlace({ id: steps[Math.max(0, Math.min(to, steps.length - 1))]?.id, phase: 'before' });
  const choose = (to: number) => {
    setPlaying(false);
    go(to);
  };
  useEffect(() => {
    if (!isPlaying || !step) return;
    const advance = () => {
      if (phase === 'before') setPlace({ id: step.id, phase: 'after' });
      else if (next) setPlace({ id: next.id, phase: 'before' });
      else setPlaying(false);
    };
    const timer = setTimeout(advance, stayMsOf(step, next, phase, skipsIdle));
    return () => clearTimeout(timer);
  }, [isPlaying, step?.id, next?.id, phase, skipsIdle]);
  if (!step) return null;

  const togglePlaying = () => {
    if (!isPlaying && !next && phase === 'after') go(0);
    setPlaying(!isPlaying);
  };
  const control = (label: string, icon: IconName, onClick: () => void, kind = 'quiet') => (
    <button type="button" class={`${kind} square`} aria-label={label} title={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
  const lengthMs = lengthMsOf(steps, index);
  return (
    <div class="player">
      <div class="showing">
        <Stage step={step} phase={phase} source={source} />
        <div class="controls">
          {control('Previous step', 'previous', () => choose(index - 1))}
          {control(isPlaying ? 'Pause' : 'Play', isPlaying ? 'pause' : 'play', togglePlaying, 'primary')}
          {control('Next step', 'next', () => choose(index + 1))}
          <input
            type="range"
            aria-label="Step"
            min={1}
            max={steps.length}
            value={index + 1}
            onInput={({ currentTarget }) => choose(currentTarget.valueAsNumber - 1)}
          />
          <span class="muted">
            {index + 1} of {steps.length}
          </span>
          <span class="phases">
            {(['before', 'after'] as const).map((one) => (
              <button
                key={one}
                type="button"
                class="quiet"
                aria-pressed={one === phase}
                onClick={() => setPlace({ id: step.id, phase: one })}
              >
                {one === 'before' ? 'Before' : 'After'}
              </button>
            ))}
          </span>
          <label>
            <input type="checkbox" checked={skipsIdle} onChange={() => setSkipsIdle(!skipsIdle)} />
            Skip idle time
          </label>
        </div>
        <section class="step" aria-label="This step">
          <p class="muted">
            <span class={`pill ${toneOf(step)}`}>{step.outcome}</span>{' '}
            <bdi>
              {[
                new Date(step.at).toLocaleString(),
                step.botId,
                step.method,
                lengthMs !== undefined && lengthOf(lengthMs),
              ]
                .filter(Boolean)
                .join(' · ')}
            </bdi>
          </p>
          <p class="summary">
            <bdi>{step.summary}</bdi>
          </p>
          {step.detail && <pre>{step.detail}</pre>}
        </section>
      </div>
      <StepList steps={steps} index={index} onChoose={choose} />
    </div>
  );
}
