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
    const taken: Buffer[] = [];
    for (let missing = count; missing > 0; ) {
      const piece = this.#pieces.shift();
      if (!piece) throw new RangeError('Took more bytes than were queued.');
      if (piece.length > missing) this.#pieces.unshift(piece.subarray(missing));
      taken.push(piece.subarray(0, missing));
      missing -= piece.length;
    }
    this.length -= count;
    return taken.length === 1 && taken[0] ? taken[0] : Buffer.concat(taken, count);
  }
}
