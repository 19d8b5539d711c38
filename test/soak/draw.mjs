/** The name and the function of one of `{ name: [weight, function] }`. */
export function draw(choices, random) {
  const entries = Object.entries(choices);
  let left = random() * entries.reduce((sum, [, [weight]]) => sum + weight, 0);
  for (const [name, [weight, act]] of entries) {
    left -= weight;
    if (left <= 0) return [name, act];
  }
}
