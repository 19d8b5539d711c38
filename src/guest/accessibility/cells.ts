/** The children in view of an object that has too many to ask about each. */
import type { Rectangle } from '../../protocol/fields.js';
import { type Accessible, type Reference, unlessGone } from './accessible.js';

const CELLS_MAX = 3000;

/** Row and column numbers are searched up to this. */
const INDEX_MAX = 2 ** 24;

interface Child {
  cell: Accessible;
  /** A toolkit may make a new object for a cell each time, so the id is that of its place. */
  id?: string;
}

/** The first index below `count` for which `holds` is true, given that it stays true from there on. */
async function firstWhere(count: number, holds: (index: number) => Promise<boolean>): Promise<number> {
  let [low, high] = [0, Math.min(count, INDEX_MAX)];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (await holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

export async function visibleCells(
  table: Accessible,
  view: Rectangle,
  coordinates: number,
  childCount: number,
): Promise<Child[]> {
  const at = async (x: number, y: number) =>
    table.at(await table.call<Reference>('Component', 'GetAccessibleAtPoint', 'iiu', x, y, coordinates));
  const size = await Promise.all([
    table.property<number>('Table', 'NRows'),
    table.property<number>('Table', 'NColumns'),
  ]).catch(unlessGone(undefined));
  const [rows, columns] = size ?? [childCount, 1];
  const cellAt = async (row: number, column: number) =>
    table.at(
      await (size
        ? table.call<Reference>('Table', 'GetAccessibleAt', 'ii', row, column)
        : table.call<Reference>('Accessible', 'GetChildAtIndex', 'i', row)),
    );
  const boxAt = async (row: number, column: number) => (await cellAt(row, column))?.box(coordinates);

  // A point on the headers has no cell, so a few are tried from the top down.
  let start: number[] | undefined;
  for (let y = view.y + 2; !start && y < view.y + Math.min(view.height, 120); y += 8) {
    const cell = await at(view.x + 4, y).catch(unlessGone(undefined));
    const place = size
      ? cell?.property<number[]>('TableCell', 'Position')
      : cell?.call<number>('Accessible', 'GetIndexInParent').then((index) => [index, 0]);
    start = await place?.catch(unlessGone(undefined));
    if (start?.some((index) => index < 0)) start = undefined;
  }
  const [top = 0, left = 0] = start ?? [
    await firstWhere(rows, async (row) => {
      const box = await boxAt(row, 0);
      return !box || box.y + box.height > view.y;
    }),
  ];

  /** Hidden rows have no size, and frozen ones are followed by a jump, so each step goes by what is on the screen. */
  const run = async (first: number, count: number, axis: 'x' | 'y') => {
    const [indexes, length] = [[] as number[], axis === 'x' ? ('width' as const) : ('height' as const)];
    for (
      let index = first, edge = view[axis];
      index < count && indexes.length < 200 && edge < view[axis] + view[length];
    ) {
      const box = await (axis === 'x' ? boxAt(top, index) : boxAt(index, left));
      if (!box) break;
      indexes.push(index);
      edge = Math.max(edge, box[axis] + box[length]);
      const next =
        size && (await (axis === 'x' ? at(edge + 2, box.y + 2) : at(box.x + 2, edge + 2)).catch(unlessGone(undefined)));
      const place = await next?.property<number[]>('TableCell', 'Position').catch(unlessGone(undefined));
      index = Math.max(index + 1, place?.[axis === 'x' ? 1 : 0] ?? 0);
    }
    return indexes;
  };
  const [down, across] = await Promise.all([run(top, rows, 'y'), run(left, columns, 'x')]);
  const places = down.flatMap((row) => across.map((column) => [row, column] as const)).slice(0, CELLS_MAX);
  const cells = places.map(async ([row, column]) => {
    const cell = await cellAt(row, column).catch(unlessGone(undefined));
    return cell ? { cell, id: size && `${table.id}#${row},${column}` } : [];
  });
  const headers = across.map(async (column) => {
    const found =
      size && (await table.call<Reference>('Table', 'GetColumnHeader', 'i', column).catch(unlessGone(undefined)));
    const cell = found && table.at(found);
    return cell ? { cell } : [];
  });
  return (await Promise.all([...headers, ...cells])).flat();
}
