import type { ComponentChildren } from 'preact';
import { ComputerError } from '../../../protocol/errors.js';
import type { ComputerOverview } from '../../../protocol/methods/computer.js';
import type { Declined } from '../../../protocol/methods/workspace.js';
import type { Polled } from '../../shared/store.js';
import type { Fleet } from '../fleet.js';

export interface TabProps {
  fleet: Fleet;
  computer: ComputerOverview;
}

export interface Row {
  key?: string;
  name: ComponentChildren;
  text: ComponentChildren;
  end?: ComponentChildren;
}

export const pill = (tone: string, label: string) => <span class={`pill ${tone}`}>{label}</span>;

/** The `workspace` methods answer with a status where others fail. */
export function accepted<Answer extends { status: 'ok' }>(answer: Answer | Declined): Answer {
  if (answer.status === 'ok') return answer;
  throw new ComputerError('conflict', answer.detail);
}

export function Problem({ error }: { error?: ComputerError }) {
  return error ? <p class="banner bad">{[error.message, error.hint ?? []].flat().join(' ')}</p> : null;
}

interface Props<Value> {
  title: string;
  of: Polled<Value>;
  rows(value: Value): Row[];
  none?: string;
  children?: ComponentChildren;
}

export function Section<Value>({ title, of: { value, error }, rows, none = 'None.', children }: Props<Value>) {
  const listed = value === undefined ? undefined : rows(value);
  return (
    <section class="card" aria-label={title}>
      <h3>
        <bdi>{title}</bdi>
      </h3>
      <Problem error={error} />
      {!listed?.length && !error && <p class="muted">{listed ? none : 'Loading…'}</p>}
      <ul class="rows">
        {listed?.map(({ key, name, text, end }, index) => (
          <li key={key ?? index}>
            <bdi>{name}</bdi>
            <bdi class="muted">{text}</bdi>
            <span class="end">{end}</span>
          </li>
        ))}
      </ul>
      {children}
    </section>
  );
}

/** A choice among a few names. With only one there is nothing to choose. */
export function Choice({
  label,
  names,
  chosen,
  onChoose,
}: {
  label: string;
  names: string[];
  chosen?: string;
  onChoose(name: string): void;
}) {
  if (names.length < 2) return null;
  return (
    <label class="choice">
      {label}
      <select value={chosen} onChange={({ currentTarget }) => onChoose(currentTarget.value)}>
        {names.map((name) => (
          <option key={name} value={name}>
            {name}
          </option>
        ))}
      </select>
    </label>
  );
}
