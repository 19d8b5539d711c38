import { useEffect, useMemo } from 'preact/hooks';

export function blobOf(bytes: Uint8Array, type: string): Blob {
  return new Blob([bytes as Uint8Array<ArrayBuffer>], { type });
}

/** An object URL for these bytes, which is revoked once they are no longer shown. */
export function useImage(bytes: Uint8Array | undefined, type: string): string | undefined {
  const url = useMemo(() => bytes && URL.createObjectURL(blobOf(bytes, type)), [bytes, type]);
  useEffect(() => () => url && URL.revokeObjectURL(url), [url]);
  return url;
}
