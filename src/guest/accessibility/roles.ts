/** AT-SPI's roles, which it gives as numbers, by the names that a browser's snapshot has for them. */

const NUMBERS = {
  ...{ alert: [2, 101, 102], button: [43, 62, 129], cell: [56], checkbox: [7], columnheader: [10, 57], combobox: [11] },
  ...{ dialog: [9, 16, 19, 22], document: [82, 92, 93, 94, 95, 96], group: [99], heading: [83], img: [26, 27, 80] },
  ...{ link: [88], listbox: [31, 98], menubar: [34], menuitem: [35], menuitemcheckbox: [8], menuitemradio: [45] },
  ...{ menu: [33, 41], option: [32], paragraph: [73], password: [40], progressbar: [42, 103], radio: [44], row: [90] },
  ...{ rowheader: [47, 58], scrollbar: [48], separator: [50], slider: [15, 51], spinbutton: [52], status: [54] },
  ...{ switch: [130], tab: [37], table: [55], tablist: [38], terminal: [60], text: [1, 29, 81, 116] },
  ...{ textbox: [61, 77, 79], toolbar: [63], tooltip: [64], tree: [65, 66], treeitem: [91], window: [23, 69] },
};

export type Role = keyof typeof NUMBERS | 'generic';

const ROLES = new Map(Object.entries(NUMBERS).flatMap(([role, numbers]) => numbers.map((one) => [one, role as Role])));

export function roleOf(number: number): Role {
  return ROLES.get(number) ?? 'generic';
}
