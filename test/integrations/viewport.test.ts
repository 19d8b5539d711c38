import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DEFAULT_MAX_SIZE, Viewport } from '../../src/integrations/viewport.js';
import { contains } from '../../src/wire/rectangles.js';

const screens = fc.record({ width: fc.integer({ min: 320, max: 3840 }), height: fc.integer({ min: 200, max: 2160 }) });

test("any screen is shown within the strictest model's limits, and its points and regions map back onto it", () => {
  const property = fc.property(screens, fc.nat(), fc.nat(), (screen, a, b) => {
    const viewport = new Viewport(screen, DEFAULT_MAX_SIZE);
    const { width, height } = viewport.size;
    expect(Math.max(width, height)).toBeLessThanOrEqual(1568);
    expect(width * height).toBeLessThanOrEqual(1_150_000);

    const point = { x: a % width, y: b % height };
    const { x, y } = viewport.actionToDisplay({ type: 'move', ...point });
    expect(contains(screen, { x, y, width: 1, height: 1 })).toBe(true);
    expect(viewport.pointToModel({ x, y })).toEqual(point);
    const corner = viewport.regionToDisplay({ ...point, width: width - point.x, height: height - point.y });
    expect(corner).toEqual({ x, y, width: screen.width - x, height: screen.height - y });
  });
  fc.assert(property, { seed: 9, numRuns: 1000 });
});
