import { mkdir, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { within } from '../../src/base/async.js';
import { SECOND_MS } from '../../src/base/units.js';
import { type Client, ComputerError, type TenantHandle } from '../../src/client/index.js';
import { allComputers } from '../../src/protocol/pages.js';
import { DEMO_PAGE, DEMO_SERVER } from './demo-page.js';

export const DEMO_USER = 'computerd-demo';

const NOTE = 'A file that outlives its container';

/** A desktop counts as finished drawing once it has sent no frame for this long. */
const STILL_MS = 500;
const FRAMES_MAX = 50;

interface DemoOptions {
  out: string;
  keepServing?: boolean;
  say(line: string): void;
}

/** Plays a tour that verifies each thing that it shows. It purges no User other than `DEMO_USER`. */
export async function playDemo(client: Client, { out, keepServing, say }: DemoOptions): Promise<object> {
  const computers = await allComputers(client.computer.list);
  if (computers.some(({ userId }) => userId === DEMO_USER))
    await client.computer.destroy({ userId: DEMO_USER, purge: true });

  say(`1. Opening one Computer for the User "${DEMO_USER}", with two Bots.`);
  await client.computer.assign({ userId: DEMO_USER, configuration: { recording: true } });
  const writer = await client.open({ userId: DEMO_USER, botId: 'writer' });
  const reader = await client.open({ userId: DEMO_USER, botId: 'reader' });
  for (const { tenant } of [writer, reader])
    say(`   ${tenant.botId}: display ${tenant.display}, ~/${tenant.directory}`);

  say('2. The writer types into a terminal while the reader opens Chromium.');
  await Promise.all([typeNote(writer), shell(reader, 'node -e "$SERVER"', { SERVER: DEMO_SERVER, PAGE: DEMO_PAGE })]);
  await mkdir(out, { recursive: true });
  const screenshots = [await saveScreenshot(writer, out), await saveScreenshot(reader, out)];
  for (const path of screenshots) say(`   Saved ${path}`);

  say('3. Rebinding: the container is replaced.');
  const { revision } = await writer.screen.capture();
  const { backendGeneration } = await writer.computer.rebind();
  const stored = await writer.workspace.read({ root: { kind: 'bot-files' }, path: 'notes.txt' });
  const note = (await shell(writer, 'cat notes.txt')).trim();
  if (note !== NOTE || stored.status !== 'ok') throw new Error('The note did not survive the rebind.');
  say(`   Generation ${revision.backendGeneration} is now ${backendGeneration}. notes.txt still says: ${note}`);

  say('4. Clicking on what the old screenshot showed.');
  const refusal = await writer.input
    .act({ actions: [{ type: 'click', x: 400, y: 300 }], expect: revision })
    .catch((e: unknown) => e);
  if (!(refusal instanceof ComputerError) || refusal.code !== 'revision-invalidated')
    throw new Error('A stale click was not refused.');
  say(`   Refused: ${refusal.code} (${refusal.reason}).`);

  const { steps } = await client.timeline.list({ userId: DEMO_USER });
  say(`5. The daemon has recorded these ${steps.length} steps, which the dashboard can replay.`);

  if (!keepServing) await client.computer.destroy({ userId: DEMO_USER, purge: true });
  return { screenshots, note, backendGeneration, refusal: refusal.toJSON(), steps: steps.length };
}

async function shell(bot: TenantHandle, command: string, env = {}): Promise<string> {
  const { exitCode, stdout, stderr } = await bot.exec.run({ command, env, timeoutMs: 60 * SECOND_MS });
  if (exitCode !== 0) throw new Error(`\`${command}\` ended with ${exitCode}: ${Buffer.from(stderr)}`);
  return Buffer.from(stdout).toString();
}

async function typeNote(writer: TenantHandle): Promise<void> {
  await writer.process.launch({ processId: 'terminal', command: 'xterm -fs 14 -geometry 90x24+90+90' });
  while ((await writer.window.list()).windows.length === 0) {
    const { alive, logTail } = await writer.process.inspect({ processId: 'terminal' });
    if (!alive) throw new Error(`The terminal did not start: ${logTail}`);
  }
  await untilStill(writer);
  await writer.input.act({
    actions: [
      { type: 'click', x: 400, y: 300 },
      { type: 'type', text: `echo '${NOTE}' > notes.txt; ls -l; cat notes.txt\n` },
    ],
  });
  await shell(writer, 'until [ -s notes.txt ]; do sleep 0.05; done');
}

async function untilStill(bot: TenantHandle): Promise<void> {
  const watching = new AbortController();
  const frames = bot.screen.watch({ maxFps: 10 }, { signal: watching.signal });
  for (let count = 0; count < FRAMES_MAX && (await within(STILL_MS, frames.next(), () => undefined)); count++);
  watching.abort();
}

async function saveScreenshot(bot: TenantHandle, directory: string): Promise<string> {
  await untilStill(bot);
  const path = resolve(directory, `${bot.tenant.botId}.png`);
  await writeFile(path, (await bot.screen.capture()).bytes);
  return path;
}
