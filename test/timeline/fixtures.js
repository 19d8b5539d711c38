import sharp from 'sharp';

export const RECORDING = { computer: { recording: true } };

export const stepsOf = async (bot, params) => (await bot.timeline.list(params)).steps;

/** The red, green and blue of one point of a recorded frame, each rounded to 0 or 1. */
export async function colourIn(bot, id, [left, top]) {
  const { width, height, rectangles } = await bot.timeline.frame({ id });
  const layers = rectangles.map(({ bytes, x, y }) => ({ input: Buffer.from(bytes), left: x, top: y }));
  const whole = await sharp({ create: { width, height, channels: 3, background: 'grey' } })
    .composite(layers)
    .png()
    .toBuffer();
  const pixel = await sharp(whole).extract({ left, top, width: 1, height: 1 }).raw().toBuffer();
  return [...pixel.subarray(0, 3)].map((value) => Math.round(value / 255)).join('');
}

export const [WHITE, RED, GREEN, BLUE] = ['111', '100', '010', '001'];

/** A click turns the lamp red. A key turns all else blue, and Escape turns it back. */
export const LAMP = `<body style="margin: 0"><p id=lamp style="margin: 0; width: 200px; height: 200px; background: #0f0"></p><script>
  lamp.onclick = () => (lamp.style.background = 'red');
  onkeydown = ({ key }) => (document.body.style.background = key === 'Escape' ? 'white' : 'blue');
</script>`;
