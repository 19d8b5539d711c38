/** Bytes that arrived in arbitrary pieces. Taking some copies them only when they span pieces. */
export class ByteQueue {
  #pieces: Buffer[] = [];
  length = 0;

  push(piece: Buffer): void {
    this.#pieces.push(piece);
    this.length += piece.length;
  }

  /** The caller has checked that `count` bytes are there. */
  take(count: number): Buffer {
    return joined(this.takePieces(count));
  }

  takePieces(count: number): Buffer[] {
    const taken: Buffer[] = [];
    for (let missing = count; missing > 0; ) {
      const piece = this.#pieces.shift();
      if (!piece) throw new RangeError('Took more bytes than were queued.');
      if (piece.length > missing) this.#pieces.unshift(piece.subarray(missing));
      taken.push(piece.subarray(0, missing));
      missing -= piece.length;
    }
    this.length -= count;
    return taken;
  }
}

export function joined(pieces: Buffer[]): Buffer {
  return pieces.length === 1 && pieces[0] ? pieces[0] : Buffer.concat(pieces);
}
