import { useState } from 'preact/hooks';
import { MINUTE_MS } from '../../base/units.js';
import { USAGE_COLUMNS, unmeasuredNote } from '../../client/usage-table.js';
import { usePolled } from '../shared/store.js';
import { Link } from './address.js';
import { Problem } from './computer/section.js';
import type { Fleet } from './fleet.js';

const PAGE_ROWS = 100;

/** As a date field has it, in this browser's time zone. */
const dayOf = (date: Date) =>
  new Date(date.getTime() - date.getTimezoneOffset() * MINUTE_MS).toISOString().slice(0, 10);

/** The start of that day here, or of a later one. Undefined for an empty field. */
function startOf(day: string, daysLater = 0): string | undefined {
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + daysLater);
  return date.toJSON() ?? undefined;
}

function Day({ label, day, onChoose }: { label: string; day: string; onChoose(day: string): void }) {
  return (
    <label class="choice">
      {label}
      <input type="date" value={day} onChange={({ currentTarget }) => onChoose(currentTarget.value)} />
    </label>
  );
}

/** Everyone's usage, or one User's. It begins with this month. */
export function Usage({ fleet, userId }: { fleet: Fleet; userId?: string }) {
  const today = dayOf(new Date());
  const [first, setFirst] = useState(`${today.slice(0, 8)}01`);
  const [last, setLast] = useState('');
  const [order, setOrder] = useState(USAGE_COLUMNS[0]?.field ?? 'calls');
  const [shownMax, setShownMax] = useState(PAGE_ROWS);
  const { value, error } = usePolled(
    () => fleet.line.call('usage.get', { userId, from: startOf(first), to: startOf(last, 1) }),
    [first, last, fleet.state.line],
    MINUTE_MS,
  );
  const users = error ? [] : (value?.users.toSorted((one, other) => other[order] - one[order]) ?? []);
  return (
    <section class="card usage" aria-label="Usage">
      <h3>Usage</h3>
      <div class="period">
        <Day label="From" day={first} onChoose={setFirst} />
        <Day label="Through" day={last} onChoose={setLast} />
      </div>
      <Problem error={error} />
      <div class="scrolls">
        <table>
          <thead>
            <tr>
              <th>User</th>
              {USAGE_COLUMNS.map(({ name, field }) => (
                <th key={field} aria-sort={field === order ? 'descending' : undefined}>
                  <button type="button" class="quiet" onClick={() => setOrder(field)}>
                    {name}
                  </button>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {users.slice(0, shownMax).map((user) => (
              <tr key={user.userId}>
                <td>
                  <Link to={{ user: user.userId }}>
                    <bdi>{user.userId}</bdi>
                  </Link>
                </td>
                {USAGE_COLUMNS.map(({ field, show }) => (
                  <td key={field}>{show(user[field])}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {users.length > shownMax && (
        <button type="button" onClick={() => setShownMax(shownMax + PAGE_ROWS)}>
          Show more of the other {(users.length - shownMax).toLocaleString()}
        </button>
      )}
      {users.length === 0 && !error && <p class="muted">{value ? 'Nothing was used in that time.' : 'Loading…'}</p>}
      {unmeasuredNote(users) && <p class="muted">{unmeasuredNote(users)}</p>}
    </section>
  );
}
