import { useEffect, useMemo } from 'preact/hooks';
import type { Frame } from '../../protocol/methods/screen.js';

export function blobOf(bytes: Uint8Array, type: string): Blob {
  return new Blob([bytes as Uint8Array<ArrayBuffer>], { type });
}

/** An object URL for these bytes, which is revoked once they are no longer shown. */
export function useImage(bytes: Uint8Array | undefined, type: string): string | undefined {
  const url = useMemo(() => bytes && URL.createObjectURL(blobOf(bytes, type)), [bytes, type]);
  useEffect(() => () => url && URL.revokeObjectURL(url), [url]);
  return url;
}

/** Decodes all of a frame's rectangles before drawing any, so that half a frame is never shown. */
export async function drawFrame(
  canvas: HTMLCanvasElement,
  { width, height, mediaType, rectangles }: Pick<Frame, 'width' | 'height' | 'mediaType' | 'rectangles'>,
  isStillWanted = () => true,
): Promise<boolean> {
  const parts = await Promise.all(
    rectangles.map(async ({ bytes, x, y }) => ({ x, y, image: await createImageBitmap(blobOf(bytes, mediaType)) })),
  );
  const isDrawn = isStillWanted();
  if (isDrawn && (canvas.width !== width || canvas.height !== height)) Object.assign(canvas, { width, height });
  for (const { image, x, y } of parts) {
    if (isDrawn) canvas.getContext('2d')?.drawImage(image, x, y);
    image.close();
  }
  return isDrawn;
}
