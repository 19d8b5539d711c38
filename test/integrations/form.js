// A form on a large screen, and the eyes of a scripted model, which finds each control by its colour in a screenshot.
import sharp from 'sharp';
import { expect } from 'vitest';
import { click, openPage, type } from '../support/computer.js';
import { decode } from '../support/pixels.js';

export const LARGE_SCREEN = { computer: { display: { width: 1920, height: 1080 } } };
export const NAME = 'Grüße 👋';

const COLOURS = { name: [255, 255, 0], code: [0, 255, 255], submit: [0, 255, 0] };
const MIDDLES = { code: [1580, 320], submit: [380, 920] };

const near = (place) => place.map((pixel) => expect.closeTo(pixel, -1));

/** Entering the code swaps the buttons, so a click that was aimed at Submit before the takeover would hit Cancel. */
const FORM = `<style>input, button { position: fixed; width: 160px; height: 40px; border: 0; outline: 0 }</style>
  <form onsubmit="event.preventDefault(); done.push({ ...Object.fromEntries(new FormData(this)), by: event.submitter.id })">
    <label>Name <input name=name style="left: 1500px; top: 100px; background: #ff0"></label>
    <label>Code <input name=code style="left: 1500px; top: 300px; background: #0ff"
      oninput="[send.style.left, cancel.style.left] = ['1700px', '300px']"></label>
    <button id=send style="left: 300px; top: 900px; background: #0f0">Submit</button>
    <button id=cancel style="left: 1700px; top: 900px; background: #f00">Cancel</button>
  </form><script>done = []</script>`;

/** Resolves once the whole form is on the screen, which can be later than the page's first animation frames. */
export async function openForm(bot) {
  const evaluate = await openPage(bot, FORM);
  await expect
    .poll(async () => {
      const { bytes } = await bot.screen.capture();
      return [await find('code', bytes), await find('submit', bytes)];
    })
    .toEqual([near(MIDDLES.code), near(MIDDLES.submit)]);
  return {
    /** A human takes over and enters the code. Resolves to a function that hands back. */
    async takeOver() {
      const { id: leaseId } = await bot.control.acquire({ ownerId: 'ada', holder: 'human' });
      await bot.input.act({ actions: [click(...MIDDLES.code), type('4711')], leaseId, settle: true });
      return () => bot.control.release({ leaseId });
    },
    expectSubmitted: () => expect.poll(() => evaluate('done')).toEqual([{ name: NAME, code: '4711', by: 'send' }]),
  };
}

export async function sizeOf(base64) {
  const { width, height } = await sharp(Buffer.from(base64, 'base64')).metadata();
  return [width, height];
}

/** The middle of a control, as `[x, y]` in the screenshot, which is bytes or base64. */
export async function find(control, image) {
  const { pixels, width } = await decode(Buffer.from(image, 'base64'));
  const hits = [];
  for (let at = 0; at < pixels.length; at += 3)
    if (COLOURS[control].every((value, channel) => pixels[at + channel] === value)) hits.push(at / 3);
  expect(hits.length, `pixels of ${control}`).toBeGreaterThan(500);
  const mean = (of) => Math.round(hits.reduce((sum, hit) => sum + of(hit), 0) / hits.length);
  return [mean((hit) => hit % width), mean((hit) => Math.floor(hit / width))];
}

const RECORDER = `<body style="margin: 0; width: 9000px; height: 9000px"><script>
  seen = [];
  for (const name of ['mousedown', 'mouseup', 'dblclick', 'keydown', 'keyup', 'wheel', 'contextmenu'])
    addEventListener(name, (event) => {
      event.preventDefault();
      const held = ['ctrl', 'shift', 'alt'].filter((key) => event[key + 'Key']);
      const what = { wheel: [event.wheelDeltaX / -120 + 0, event.wheelDeltaY / -120 + 0], keydown: [event.key], keyup: [event.key] }[name];
      const place = event.key ? [] : ['at', event.clientX, event.clientY];
      if (name !== 'contextmenu' && !event.repeat) seen.push([name, ...(what ?? [event.button]), ...place, ...held].join(' '));
    }, { passive: false });
</script>`;

/** Resolves to a function that gives the DOM events since it was last asked. */
export async function recordEvents(bot) {
  const evaluate = await openPage(bot, RECORDER);
  return () => evaluate('seen.splice(0)');
}
