/** Times as people type them. The forms are few and strict, since a restore must not act on a guess. */
import { InvalidArgumentError } from 'commander';
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../../src/base/units.js';

export const MOMENT_EXAMPLES = '"10m ago", 14:30, "yesterday 9:00", "2026-03-01 14:30" or 2026-03-01T14:30:00Z';

const UNITS: [RegExp, number][] = [
  [/^(s|secs?|seconds?)$/, SECOND_MS],
  [/^(m|mins?|minutes?)$/, MINUTE_MS],
  [/^(h|hrs?|hours?)$/, HOUR_MS],
  [/^(d|days?)$/, DAY_MS],
  [/^(w|weeks?)$/, 7 * DAY_MS],
];

const AGE = /^(?:\d{1,6}(?:\.\d+)? ?[a-z]+ ?)+$/;
const DAY = /^(?:\d{4}-\d\d-\d\d|today|yesterday)/;
const CLOCK = /^(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(z|utc|[+-]\d\d(?::?\d\d)?)?$/;

/** Returns an ISO time in UTC. A time without a zone is in this machine's zone. */
export function moment(typed: string, now = new Date()): string {
  const text = typed.trim().toLowerCase().replace(/\s+/g, ' ');
  const timeMs = text === 'now' ? now.getTime() : now.getTime() - ageMsOf(text) || calendarMsOf(text, now);
  if (!(timeMs >= 0)) throw new InvalidArgumentError(`Write a time such as ${MOMENT_EXAMPLES}.`);
  return new Date(timeMs).toISOString();
}

/** NaN unless the text is like "1h30m" or "10 minutes ago". */
function ageMsOf(text: string): number {
  const age = text.replace(/ ago$/, '');
  if (!AGE.test(age)) return Number.NaN;
  const unitMsOf = (unit = '') => UNITS.find(([names]) => names.test(unit))?.[1] ?? Number.NaN;
  return [...age.matchAll(/([\d.]+) ?([a-z]+)/g)].reduce(
    (sum, [, count, unit]) => sum + Number(count) * unitMsOf(unit),
    0,
  );
}

/** NaN unless the text is a day, a time of day, or both. A date alone is its midnight. */
function calendarMsOf(text: string, now: Date): number {
  const [day = ''] = DAY.exec(text) ?? [];
  const isDated = /^\d/.test(day);
  const clock = text === day && isDated ? '0:00' : text.slice(day.length).replace(/^[t ]/, '');
  const [, hours, minutes, seconds = '00', fraction = '', zone = ''] = CLOCK.exec(clock) ?? [];
  // With a zone, "today" could be the day here or the day there.
  if (hours === undefined || (zone && !isDated)) return Number.NaN;
  const local = new Date(Date.UTC(now.getFullYear(), now.getMonth(), now.getDate() - Number(day === 'yesterday')));
  const date = isDated ? day : local.toISOString().slice(0, 10);
  // `Date` takes the 30th of February for a day in March.
  if (!new Date(date).toJSON()?.startsWith(date)) return Number.NaN;
  const offset = /^[+-]/.test(zone) ? `${zone.slice(0, 3)}:${zone.slice(3).replace(':', '') || '00'}` : zone && 'Z';
  return Date.parse(
    `${date}T${hours.padStart(2, '0')}:${minutes}:${seconds}.${fraction.padEnd(3, '0').slice(0, 3)}${offset}`,
  );
}

/** Such as "5m ago", rounded down. */
export function ago(time: string, nowMs = Date.now()): string {
  const ageMs = Math.max(0, nowMs - Date.parse(time));
  const units = Object.entries({ d: DAY_MS, h: HOUR_MS, m: MINUTE_MS });
  const [name, unitMs] = units.find(([, size]) => ageMs >= 2 * size) ?? ['s', SECOND_MS];
  return `${Math.floor(ageMs / unitMs)}${name} ago`;
}
