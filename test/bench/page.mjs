// The page that the loop is measured on: a screen of text, a word that can change alone, a lamp and a field.
import { openPage } from '../support/computer.js';

export const TEXT = { x: 600, y: 150 };
export const LAMP = { x: 1200, y: 40 };

const PAGE = `<body style="margin: 0; padding: 24px; overflow: hidden; font: 16px/1.4 serif; user-select: none">
  <p id=text></p>
  <p id=note style="position: fixed; left: 500px; top: 300px; width: 200px; background: #ffd">Round 0</p>
  <p id=lamp style="position: fixed; left: 1160px; top: 0; width: 100px; height: 60px; background: #000"></p>
  <textarea id=field hidden style="position: fixed; left: 20px; top: 640px; width: 1200px; height: 140px"></textarea>
<script>
  const words = 'the quick agent looks at a screen and then acts on what it has seen thousands of times per task'.split(' ');
  let [state, round, clicks, lit] = [1, 0, 0, 0];
  const word = () => words[(state = (state * 48271) % 2147483647) % words.length];
  const prose = (count) => Array.from({ length: count }, word).join(' ');
  const painted = async () => { for (const _ of [1, 2]) await new Promise(requestAnimationFrame); };
  function repaint() {
    document.body.style.background = ++round % 2 ? '#ffffff' : '#f6f4ee';
    text.textContent = prose(1500);
    return painted();
  }
  function touch() {
    note.textContent = 'Round ' + ++round;
    return painted();
  }
  text.onclick = () => clicks++;
  lamp.onclick = () => (lamp.style.background = 'rgb(' + (++lit % 256) + ', 200, 0)');
  function emptyField() {
    Object.assign(field, { hidden: false, value: '' }).focus();
    return painted();
  }
  const typed = (length) => new Promise((resolve) => (field.oninput = () => field.value.length >= length && resolve(field.value))());
</script>`;

/** Resolves to a function that evaluates JavaScript in it. */
export async function openTextPage(bot) {
  const evaluate = await openPage(bot, PAGE);
  await evaluate('repaint()');
  return evaluate;
}
