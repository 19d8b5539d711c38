import * as z from 'zod';
import { bytes, empty, rectangle, tenantCall, time } from '../fields.js';
import { DISPLAY_WIDTH_MAX } from '../limits.js';
import { method } from '../method.js';
import { revision, watchedFields } from '../revision.js';

const imageFormat = z.enum(['png', 'jpeg', 'webp']);
export type ImageFormat = z.infer<typeof imageFormat>;

const encoding = {
  format: imageFormat.default('png'),
  quality: z.int().min(1).max(100).default(80).describe('For JPEG and WebP. WebP at 100 is lossless; PNG always is.'),
};

const edge = z.int().min(1).max(DISPLAY_WIDTH_MAX);

export const captureOptions = z.strictObject({
  ...encoding,
  region: rectangle.optional().describe('The part of the screen to capture, in display pixels.'),
  window: z.boolean().default(false).describe('Capture the window with the focus instead. Fails if the focus moves.'),
  scale: z.number().min(0.01).max(1).optional().describe('Shrink the image by this factor.'),
  maxWidth: z.int().min(1).optional().describe('Shrink the image to this width if it is wider.'),
  fit: z
    .strictObject({ width: edge, height: edge })
    .optional()
    .describe('Shrink or enlarge the image until it just fits this box, in place of `scale`.'),
  cursor: z.boolean().default(false).describe('Draw the pointer.'),
});
export type CaptureOptions = z.infer<typeof captureOptions>;

export const capture = z.object({
  bytes,
  mediaType: z.string(),
  width: z.int(),
  height: z.int(),
  region: rectangle.describe('The part of the screen that the image shows, in display pixels.'),
  display: z.string(),
  capturedAt: time,
  revision,
  newDialog: z
    .string()
    .optional()
    .describe('The title of a dialog that has come up by itself since the capture before.'),
});
export type Capture = z.infer<typeof capture>;

const frame = z.object({
  key: z.boolean().describe('A key frame covers the whole screen. Any other is painted over the frame before it.'),
  backendGeneration: z.int(),
  displayId: z.string(),
  width: z.int(),
  height: z.int(),
  mediaType: z.string(),
  capturedAt: time,
  rectangles: z.array(rectangle.extend({ bytes })),
});
export type Frame = z.infer<typeof frame>;

const watchOptions = z.object({
  ...encoding,
  maxFps: z.number().min(0.1).max(60).default(30),
  motionQuality: z
    .int()
    .min(1)
    .max(100)
    .optional()
    .describe('While large areas keep changing, send them as JPEG of this quality, and in `format` once they rest.'),
});
export type WatchOptions = z.infer<typeof watchOptions>;

const pointer = z.object({
  x: z.int().describe("Of its image's top left corner."),
  y: z.int(),
  hotX: z.int().describe('The point in the image that it points with.'),
  hotY: z.int(),
  width: z.int(),
  height: z.int(),
  bytes: bytes.describe('A PNG.'),
});
export type Pointer = z.infer<typeof pointer>;

export const screenMethods = {
  'screen.capture': method({
    summary: "Capture the Bot's desktop. The image is never older than the call.",
    scope: 'screen',
    needs: 'desktop',
    dependsOn: watchedFields,
    capability: 'screen',
    params: tenantCall.extend(captureOptions.shape),
    result: capture,
  }),
  'screen.watch': method({
    summary: "Stream the Bot's desktop: a key frame, then the rectangles that change, until cancelled or invalidated.",
    scope: 'screen',
    needs: 'desktop',
    dependsOn: watchedFields,
    endless: true,
    params: tenantCall.extend(watchOptions.shape),
    item: frame,
    result: empty,
    streaming: { window: 2, pinnedBy: ['backendGeneration', 'displayId'] },
  }),
  'screen.pointer': method({
    summary: 'Stream the pointer, which no frame shows: where it is and how it looks, as either changes.',
    scope: 'screen',
    needs: 'desktop',
    dependsOn: watchedFields,
    endless: true,
    params: tenantCall,
    item: pointer,
    result: empty,
  }),
  'screen.thumbnail': method({
    unmetered: true,
    summary:
      "A small JPEG of the Bot's desktop, if that is running. It wakes nothing, keeps nothing awake, and moves no revision.",
    scope: 'screen',
    needs: 'user',
    dependsOn: watchedFields,
    params: tenantCall.extend({ maxWidth: z.int().min(16).max(1024).default(480) }),
    result: z.object({ bytes: bytes.optional() }),
  }),
};
