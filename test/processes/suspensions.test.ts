import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { Suspensions } from '../../src/guest/processes/suspensions.js';
import { factsOf, readProc } from '../../src/guest/processes/tree.js';

const [, CPU] = /Cpus_allowed_list:\s+(\d+)/.exec(readProc(process.pid, 'status'));

function onOneCpu(script) {
  const child = spawn('taskset', ['-c', CPU, 'bash', '-c', script], { stdio: ['ignore', 'pipe', 'ignore'] });
  onTestFinished(() => child.kill('SIGKILL'));
  return child;
}

// A shell that saw its job stop would take the terminal back, and run the password that a person types next.
test('a shell that is slow to get the processor does not see its job stop', async () => {
  onOneCpu('while :; do :; done');
  for (let round = 0; round < 5; round++) {
    const shell = onOneCpu(`set -m; sh -c 'echo $$; exec sleep 300 >&-'; echo $?`);
    const job = Number(String(await once(shell.stdout, 'data')));
    const said = text(shell.stdout);
    execFileSync('renice', ['-n', '19', '-p', String(shell.pid)]);
    const statesOf = () => [shell.pid, job].map((pid) => factsOf(pid)?.state).join('');
    await expect.poll(statesOf, { timeout: 10_000 }).toBe('SS');

    const suspensions = new Suspensions();
    suspensions.hold('holder', () => [shell.pid, job]);
    await expect.poll(statesOf, { timeout: 10_000 }).toBe('TT');
    suspensions.release('holder');
    process.kill(job, 'SIGTERM');
    expect(await said).toBe('143\n');
  }
});
