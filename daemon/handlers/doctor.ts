import { within } from '../../src/base/async.js';
import { SECOND_MS } from '../../src/base/units.js';
import type { Backend } from '../../src/computers/link/backend.js';
import { failuresOf } from '../../src/computers/problems.js';
import { requireAssignment } from '../../src/computers/record.js';
import { checkClock, summarise } from '../../src/health/doctor.js';
import { messageOf } from '../../src/protocol/errors.js';
import { type BrowserIdentity, type Check, checked, DOCTOR_SCHEMA_VERSION } from '../../src/protocol/methods/doctor.js';
import type { Result } from '../../src/protocol/methods.js';
import type { Services } from '../wiring/types.js';
import type { CallContext, Handlers } from './types.js';

const GUEST_MS_MAX = 10 * SECOND_MS;

type Used = Pick<Services, 'workspace' | 'browsers' | 'dnsName' | 'dialer' | 'rebuilds'>;

export function doctorHandlers(services: Used): Pick<Handlers, 'computer.doctor'> {
  return { 'computer.doctor': (call) => doctor(services, call) };
}

async function doctor(
  services: Used,
  { computer, operation }: CallContext<'computer.doctor'>,
): Promise<Result<'computer.doctor'>> {
  const { record, lifecycle } = computer;
  requireAssignment(computer);
  const { backend, state } = lifecycle;
  const generation = record.backendGeneration;
  const isAtRest = !['running', 'lost'].includes(state);
  const absent = isAtRest
    ? `It is ${state}, so nothing in it was checked.`
    : `It is ${state === 'lost' ? state : 'out of reach'}. The next use recovers it.`;
  const [inside, stored] = await Promise.all([
    backend ? examine(services, backend, operation.signal) : { checks: [checked('computer', isAtRest, absent)] },
    services.workspace.checks(computer),
  ]);
  // Behind the gateway the guest answers every name itself, so the daemon's host must be asked too.
  const throughGateway = (check: Check) =>
    check.name === 'dns' && check.status === 'pass' && lifecycle.guest?.connectivity === 'gateway'
      ? services.dialer.check(services.dnsName)
      : check;
  const failed = failuresOf(record, services.rebuilds.latestOfRecipe(computer)).map(({ name, message, hint }) =>
    checked(name, false, [message, hint ?? []].flat().join(' ')),
  );
  const checks = [...failed, ...(await Promise.all(inside.checks.map(throughGateway))), ...stored];
  const capturedAt = new Date().toISOString();
  return {
    schemaVersion: DOCTOR_SCHEMA_VERSION,
    generation,
    capturedAt,
    ...inside,
    checks,
    summary: summarise(checks),
  };
}

async function examine(
  { browsers, dnsName }: Used,
  backend: Backend,
  signal: AbortSignal,
): Promise<{ checks: Check[]; browserIdentity?: BrowserIdentity }> {
  const tenants = backend.tenants.list();
  const sentMs = Date.now();
  const asking = backend.link.call('doctor', { keys: tenants.map(({ key }) => key), dnsName }, { signal });
  const report = await within(GUEST_MS_MAX, asking, () => undefined);
  if (!report) return { checks: [checked('computer', false, 'Its guest does not answer.')] };

  const byBotId = (check: Check) => {
    const [kind, key] = check.name.split(':');
    const tenant = tenants.find((one) => one.key === key);
    return tenant ? { ...check, name: `${kind}:${tenant.botId}` } : check;
  };
  const problem = browsers.loginProblemOf(backend);
  const checks = [
    checked('computer', true, 'It is running.'),
    checkClock(report.nowMs, sentMs, Date.now()),
    ...report.checks.map(byBotId),
    checked('logins', !problem, problem ? messageOf(problem) : 'They are stored.'),
  ];
  return { checks, browserIdentity: report.browserIdentity };
}
