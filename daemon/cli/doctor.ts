import type { Command } from 'commander';
import { summarise } from '../../src/health/doctor.js';
import { codeOf, messageOf } from '../../src/protocol/errors.js';
import { type Check, checked } from '../../src/protocol/methods/doctor.js';
import { allComputers } from '../../src/protocol/pages.js';
import { loadConfig } from '../config/config.js';
import { type ClientFlags, clientCommand, withClient, withServiceDefault } from './connect.js';
import { nameOf, printable, report, table } from './output.js';

function section(title: string, checks: Check[]): string {
  const rows = checks.map(({ name, status, detail }) => [`  ${status === 'pass' ? 'pass' : 'FAIL'}`, name, detail]);
  return `${printable(`${title}: ${summarise(checks)}`)}\n${table(rows)}`;
}

export function addDoctorCommand(program: Command): void {
  clientCommand(program, 'doctor')
    .description('check this host, then the Computers; it changes nothing, and exits with 1 if a check fails')
    .argument('[user]', "a User's id; by default all whose Computer is not at rest")
    .action(async (only: string | undefined, flags: ClientFlags) => {
      const { checkHost } = await import('../setup/host-checks.js');
      const examine = () =>
        withClient(flags, async (client) => {
          const { warnings } = await client.daemon.status();
          const computers = await allComputers(client.computer.list);
          const named = only
            ? [{ userId: only, forkId: undefined }]
            : computers.filter(({ state }) => ['running', 'lost'].includes(state));
          const reports = [];
          for (const { userId, forkId } of named)
            reports.push({ userId, forkId, ...(await client.computer.doctor({ userId, forkId })) });
          return { warnings, reports };
        });
      const found = await examine().catch((error: unknown) => {
        if (!['provider-unavailable', 'unauthorized'].includes(codeOf(error) ?? '')) throw error;
        return { failure: messageOf(error) };
      });
      const computers = 'reports' in found ? found.reports : [];
      const host = [
        ...(await checkHost(loadConfig(withServiceDefault(flags)), 'warnings' in found ? found.warnings : undefined)),
        checked('daemon', 'reports' in found, 'failure' in found ? found.failure : 'It answers.'),
      ];
      const sections = computers.map(({ generation, checks, ...computer }) =>
        section(`${nameOf(computer)}, generation ${generation}`, checks),
      );
      report(flags, { host, computers }, [section('Host', host), ...sections].join('\n\n'));
      if ([...host, ...computers.flatMap(({ checks }) => checks)].some(({ status }) => status === 'fail'))
        process.exitCode = 1;
    });
}
