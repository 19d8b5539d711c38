import { useLayoutEffect, useRef } from 'preact/hooks';
import { useImage } from '../shared/images.js';
import type { ViewerState } from './state.js';

interface Props extends Pick<ViewerState, 'picture' | 'pointer' | 'focus'> {
  canvas: HTMLCanvasElement;
  isInControl: boolean;
}

/** The canvas and the remote pointer. A person in control gets the pointer's shape on their own cursor, with no lag. */
export function Screen({ canvas, picture, pointer, focus, isInControl }: Props) {
  const holder = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => holder.current?.replaceChildren(canvas), [canvas]);
  const shape = useImage(pointer?.bytes, 'image/png');
  const { width = 1280, height = 800 } = picture ?? {};
  const share = (part: number, whole: number) => `${(100 * part) / whole}%`;
  const cursor = isInControl && pointer ? `url(${shape}) ${pointer.hotX} ${pointer.hotY}, default` : undefined;
  return (
    <div class="screen" hidden={!picture} style={{ '--width': `${width}`, '--height': `${height}`, cursor }}>
      <div ref={holder} role="img" aria-label="The Bot's desktop" />
      {focus && <span class="focus" style={{ left: share(focus.x, width), top: share(focus.y, height) }} />}
      {pointer && (
        <img
          class="pointer"
          alt=""
          src={shape}
          style={{ left: share(pointer.x, width), top: share(pointer.y, height), width: share(pointer.width, width) }}
        />
      )}
    </div>
  );
}
