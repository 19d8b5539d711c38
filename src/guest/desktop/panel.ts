import { existsSync } from 'node:fs';
import { delay } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import type { Size } from '../../protocol/fields.js';
import { SCRIPTS } from '../system/places.js';
import { wordsOf, type XConnection } from '../x/connection.js';
import { ALL_PLANES, REPLACE, Z_PIXMAP } from '../x/constants.js';
import { KeptProgram, type Surroundings } from './kept-program.js';

/** On a narrower screen the launchers have no labels. */
const LABELLED_PIXELS_MIN = 900;

/** A desktop whose panel takes longer starts without it. */
const PAINT_MS_MAX = 3 * SECOND_MS;
const POLL_MS = 3;

const ROW_ABOVE_BOTTOM = 20;
const PIXELS_READ = 8;

/** Undefined on an image that has no panel. */
export async function startPanel(
  x: XConnection,
  { width }: Size,
  surroundings: Surroundings,
): Promise<KeptProgram | undefined> {
  const configuration = `${SCRIPTS}/panel/${width < LABELLED_PIXELS_MIN ? 'narrow.' : ''}tint2rc`;
  if (!existsSync(configuration)) return undefined;
  // The panel starts beside the window manager, and would sleep for a second if this property were missing.
  const { _NET_NUMBER_OF_DESKTOPS, CARDINAL } = x.atoms;
  x.client.ChangeProperty(REPLACE, x.root, _NET_NUMBER_OF_DESKTOPS, CARDINAL, 32, Buffer.from([1, 0, 0, 0]));
  await x.focus();
  return new KeptProgram(['/usr/bin/tint2', '-c', configuration], surroundings, x.closed);
}

/** So that the first frame has the panel. Its first button has another colour than the margin beside it. */
export async function untilPainted(x: XConnection, { height }: Size): Promise<void> {
  for (
    const deadline = performance.now() + PAINT_MS_MAX;
    performance.now() < deadline;
    await delay(POLL_MS, x.closed)
  ) {
    const { data } = await x.ask<{ data: Buffer }>((done) =>
      x.client.GetImage(Z_PIXMAP, x.root, 0, height - ROW_ABOVE_BOTTOM, PIXELS_READ, 1, ALL_PLANES, done),
    );
    if (new Set(wordsOf(data)).size > 1) return;
  }
}
