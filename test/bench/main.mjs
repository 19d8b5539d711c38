// The benchmark. Name parts to run only those.

import assert from 'node:assert/strict';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { measureBrowser, printBrowser } from './browser.mjs';
import { measureCapacity, printCapacity } from './capacity.mjs';
import { measureCheckpoints, printCheckpoints } from './checkpoints.mjs';
import { measureDashboard, printDashboard } from './dashboard.mjs';
import { measureEffects, printEffects } from './effects.mjs';
import { measureEndings, printEndings } from './endings.mjs';
import { measureFolders, printFolders } from './folders.mjs';
import { measureGateway, printGateway } from './gateway.mjs';
import { measureLoad, printLoad } from './load.mjs';
import { measureLoop, printLoop } from './loop.mjs';
import { measureMemory, printMemory } from './memory.mjs';
import { measureRelease, printRelease } from './release.mjs';
import { measureSleep, printSleep } from './sleep.mjs';
import { measureStarts, printStarts } from './starts.mjs';
import { measureStorage, printStorage } from './storage.mjs';
import { measureSync, printSync } from './sync.mjs';
import { measureSystem, printSystem } from './system.mjs';
import { measureTimeline, printTimeline } from './timeline.mjs';
import { measureTokens, printTokens } from './tokens.mjs';
import { measureViewer, printViewer } from './viewer.mjs';

const PARTS = {
  loop: [measureLoop, printLoop],
  endings: [measureEndings, printEndings],
  effects: [measureEffects, printEffects],
  starts: [measureStarts, printStarts],
  load: [measureLoad, printLoad],
  gateway: [measureGateway, printGateway],
  capacity: [measureCapacity, printCapacity],
  release: [measureRelease, printRelease],
  viewer: [measureViewer, printViewer],
  dashboard: [measureDashboard, printDashboard],
  timeline: [measureTimeline, printTimeline],
  browser: [measureBrowser, printBrowser],
  tokens: [measureTokens, printTokens],
  checkpoints: [measureCheckpoints, printCheckpoints],
  memory: [measureMemory, printMemory],
  sleep: [measureSleep, printSleep],
  storage: [measureStorage, printStorage],
  system: [measureSystem, printSystem],
  folders: [measureFolders, printFolders],
  sync: [measureSync, printSync],
};

const options = { rounds: { type: 'string', default: '40' }, json: { type: 'boolean' }, only: { type: 'string' } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const rounds = Number(values.rounds);
assert(Number.isInteger(rounds) && rounds > 0, '--rounds must be a whole number above zero');
for (const name of positionals) assert(name in PARTS, `The parts are ${Object.keys(PARTS).join(', ')}.`);

const report = { machine: `${cpus().length} x ${cpus()[0].model}, Node ${process.version}`, rounds };
if (!values.json) console.log(report.machine);
for (const name of positionals.length > 0 ? positionals : Object.keys(PARTS)) {
  const [measure, print] = PARTS[name];
  report[name] = await measure(rounds, values);
  if (!values.json) print(report[name], rounds);
}
if (values.json) console.log(JSON.stringify(report));
