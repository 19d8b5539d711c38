import { MiB } from '../../base/units.js';
import { namesElement } from '../../protocol/elements.js';
import { ComputerError, invalidField } from '../../protocol/errors.js';
import type { ActionOf } from '../../protocol/methods/browser-actions.js';
import type { Outcome } from '../messages.js';
import type { Scene } from './connection.js';
import { findElement } from './elements.js';

/** A larger picture is scaled down. */
const SIDE_PIXELS_MAX = 16_384;
const PIXELS_MAX = 24_000_000;

const IMAGE_BYTES_MAX = 12 * MiB;

export async function screenshot(scene: Scene, action: ActionOf<'screenshot'>): Promise<Outcome> {
  const { session } = scene.tab;
  const { fullPage, region, maxWidth = SIDE_PIXELS_MAX, maxHeight = SIDE_PIXELS_MAX } = action;
  const element = namesElement(action) ? await findElement(scene, action) : undefined;
  await element?.locator.scrollIntoViewIfNeeded(scene.limits);
  const part = (await element?.locator.boundingBox(scene.limits)) ?? region;
  const { cssVisualViewport: view, cssContentSize: content } = await session.send('Page.getLayoutMetrics');
  const { x = 0, y = 0, width = view.clientWidth, height = view.clientHeight } = part ?? {};
  const fits = x >= 0 && y >= 0 && x + width <= view.clientWidth && y + height <= view.clientHeight;
  if (region && !fits)
    throw invalidField('action.region', `is outside the viewport of ${view.clientWidth}×${view.clientHeight}`);
  const box = fullPage ? content : { x: view.pageX + x, y: view.pageY + y, width, height };
  const scale = Math.min(
    1,
    maxWidth / box.width,
    maxHeight / box.height,
    Math.sqrt(PIXELS_MAX / box.width / box.height),
  );
  const { data } = await session.send('Page.captureScreenshot', {
    clip: { ...box, scale },
    captureBeyondViewport: fullPage || !fits,
  });
  if (Buffer.byteLength(data, 'base64') > IMAGE_BYTES_MAX) {
    throw new ComputerError('limit-exceeded', `The picture is larger than ${IMAGE_BYTES_MAX / MiB} MiB.`, {
      hint: 'Give `maxWidth` or `maxHeight`.',
    });
  }
  const header = Buffer.from(data.slice(0, 32), 'base64');
  return { image: { base64: data, width: header.readUInt32BE(16), height: header.readUInt32BE(20), scale } };
}
