/** Commands that act on this machine. They import the daemon's code lazily, so that other commands start quickly. */

import type { Command } from 'commander';
import { codeOf } from '../../src/protocol/errors.js';
import { capYoungSpace, enableScavenging } from '../../src/wire/scavenge.js';
import { type Config, type Flags, loadConfig } from '../config/config.js';
import type { Daemon } from '../daemon.js';
import { feedWatchdog, notify } from '../service/notify.js';
import { localDaemon, withClient, withConfigFlags, withServiceDefault } from './connect.js';
import { report, terminalProgress } from './output.js';
import { stopRequested } from './signals.js';
import { dashboardLink } from './view-commands.js';

type HostFlags = Flags & { json?: boolean };

const JSON_HELP = 'print the result, or the error, as JSON';

function withServeFlags(command: Command): Command {
  return withConfigFlags(command)
    .option('--listen <host:port>', 'the address to serve on, 127.0.0.1:7420 by default [COMPUTERD_LISTEN]')
    .option('--public-url <url>', 'the address that clients use, if it is another [COMPUTERD_PUBLIC_URL]')
    .option('--log-level <level>', 'debug, info, warn, error or silent [COMPUTERD_LOG_LEVEL]');
}

async function start(config: Config): Promise<Daemon> {
  enableScavenging();
  capYoungSpace();
  return (await import('../daemon.js')).startDaemon(config);
}

export function addHostCommands(program: Command): void {
  withConfigFlags(program.command('setup'))
    .summary('make sure that an engine and the Computer image exist')
    .description(
      'Use the Docker engine that answers, and build the Computer image on it. Where none answers, as root on Debian ' +
        'or Ubuntu, install one and start it. Steps that are done are skipped.',
    )
    .option('--refresh', "build the image anew, with Debian's latest packages; a Computer gets it at its next start")
    .option('--stop-engine', 'instead, stop the private engine that setup started; its containers stop with it')
    .option('--json', JSON_HELP)
    .action(async (flags: HostFlags & { stopEngine?: boolean; refresh?: boolean }) => {
      if (flags.stopEngine) {
        const { PRIVATE_ENGINE, stopEngine } = await import('../setup/private-engine.js');
        const stopped = await stopEngine(PRIVATE_ENGINE);
        return report(flags, { stopped }, stopped ? 'Stopped the private engine.' : 'No private engine is running.');
      }
      const { setup } = await import('../setup/setup.js');
      const progress = terminalProgress();
      const result = await setup(loadConfig(withServiceDefault(flags)), progress, flags).finally(progress.done);
      report(flags, result, `Ready: the image ${result.image} is there.`);
    });

  withServeFlags(program.command('serve'))
    .summary('run the daemon')
    .description('Run the daemon until SIGTERM or Ctrl-C. Computers keep running after it stops. Logs go to stderr.')
    .option('--json', 'print the address, or the error, as JSON')
    .action(async (flags: HostFlags) => {
      const stop = stopRequested();
      const config = loadConfig(flags);
      const daemon = await start(config);
      report(flags, { url: daemon.url, stateDir: config.stateDir }, `computerd is serving on ${daemon.url}`);
      // Without TLS or systemd, SIGHUP keeps its usual meaning: the terminal has closed, and the process ends.
      if (config.tls || process.env.NOTIFY_SOCKET) process.on('SIGHUP', daemon.reload);
      notify('READY');
      feedWatchdog();
      await stop;
      notify('STOPPING');
      await daemon.stop();
    });

  withServeFlags(program.command('demo'))
    .summary('show two Bots at work on one Computer')
    .description('Play a short tour on the local daemon, which is started for it if none is running.')
    .option('--out <dir>', 'where to save the screenshots', 'computerd-demo')
    .option('--keep-serving', "then keep the daemon and the demo's Computer running")
    .option('--json', JSON_HELP)
    .action(async (flags: HostFlags & { out: string; keepServing?: boolean }) => {
      const config = loadConfig({ ...flags, logLevel: flags.logLevel ?? (process.env.COMPUTERD_LOG_LEVEL || 'error') });
      const { playDemo, DEMO_USER } = await import('./demo.js');
      const daemon = (await isServing(config)) ? undefined : await start(config);
      try {
        const say = flags.json ? console.error : console.log;
        const url = daemon?.url ?? localDaemon(config.stateDir)?.url;
        const outcome = await withClient({ ...flags, url }, (client) => playDemo(client, { ...flags, say }));
        const dashboard = flags.keepServing ? (await withClient({ ...flags, url }, dashboardLink)).url : undefined;
        const next = [
          `\nThe dashboard: ${dashboard}`,
          `computerd is serving on ${url}, with its token in ${config.stateDir}/admin-token. Try:`,
          `  npx computerd view ${DEMO_USER} --bot reader`,
          `  npx computerd exec ${DEMO_USER} --bot writer 'cat notes.txt'`,
          `  npx computerd screenshot ${DEMO_USER} --bot writer`,
        ];
        const stop = flags.keepServing && daemon && stopRequested();
        report(flags, { ...outcome, url, dashboard }, flags.keepServing ? next.join('\n') : 'Done.');
        await stop;
      } finally {
        await daemon?.stop();
      }
    });
}

async function isServing({ stateDir }: Config): Promise<boolean> {
  const local = localDaemon(stateDir);
  if (!local) return false;
  return withClient({ stateDir, url: local.url }, (client) => client.daemon.status()).then(
    () => true,
    (error: unknown) =>
      ['provider-unavailable', 'unauthorized'].includes(codeOf(error) ?? '') ? false : Promise.reject(error),
  );
}
