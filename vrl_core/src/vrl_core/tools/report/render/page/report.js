// Adds buttons that save or copy each table and figure, and opens the folds for printing.
// Tables are read from the page, so a file holds nothing that a saved viewer has hidden.
"use strict";

const SPELLINGS = JSON.parse(document.getElementById("latex-spellings").textContent);
const PNG_SCALE = 3;
const LARGEST_CANVAS = 16000;
const BYTE_ORDER_MARK = "\ufeff"; // Without it, Excel does not read a CSV file as UTF-8.

function readTable(table) {
  const texts = (row) => [...row.cells].map((cell) => cell.textContent);
  const header = table.tHead.rows[0];
  return {
    columns: texts(header),
    sides: [...header.cells].map((cell) => (cell.matches(".number") ? "r" : "l")).join(""),
    groups: [...table.tBodies].map((body) => ({
      heading: body.querySelector(".group")?.textContent ?? "",
      rows: [...body.querySelectorAll("tr:not(.group)")].map(texts),
    })),
  };
}

// An apostrophe keeps a spreadsheet from taking a cell for a formula or a date.
function csvCell(text) {
  const isNumber = /^[-+]?\d[\d,]*(\.\d+)?(e[-+]\d+|%)?$/.test(text);
  const isMisread = /^\s*([-+=@]|\d+[-/:]\d)/.test(text);
  const safe = isMisread && !isNumber ? `'${text}` : text;
  return `"${safe.replaceAll('"', '""')}"`;
}

function csv({ columns, groups }) {
  const hasHeadings = groups.some((group) => group.heading);
  const line = (heading, cells) => (hasHeadings ? [heading, ...cells] : cells).map(csvCell).join();
  const body = groups.flatMap(({ heading, rows }) => rows.map((row) => line(heading, row)));
  return [line("group", columns), ...body, ""].join("\r\n");
}

function latexText(text) {
  const spelt = [...text].map((char) => SPELLINGS[char] ?? char).join("");
  return spelt.replace(/(?<![\w-])-(?=\d)/g, () => "$-$").replace(/-(?=-)/g, "-{}");
}

function latex({ columns, sides, groups }) {
  const line = (cells) => `${cells.map(latexText).join(" & ")} \\\\`;
  const lines = [`\\begin{tabular}{${sides}}`, "\\toprule", line(columns), "\\midrule"];
  for (const { heading, rows } of groups) {
    if (heading) {
      const title = `\\emph{${latexText(heading)}}`;
      lines.push(`\\addlinespace\\multicolumn{${columns.length}}{l}{${title}} \\\\`);
    }
    lines.push(...rows.map(line));
  }
  return [...lines, "\\bottomrule", "\\end{tabular}", ""].join("\n");
}

function svgText(svg) {
  return new XMLSerializer().serializeToString(svg);
}

async function png(svg) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(svgText(svg))}`;
  await image.decode();
  const scale = Math.min(PNG_SCALE, LARGEST_CANVAS / Math.max(image.width, image.height));
  const canvas = document.createElement("canvas");
  canvas.width = image.width * scale;
  canvas.height = image.height * scale;
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

// A format has a name, a file ending, and `content`, which gives text or the promise of a PNG.
async function save(format, name) {
  const link = document.createElement("a");
  const content = [format.prefix ?? "", await format.content()];
  link.href = URL.createObjectURL(new Blob(content, { type: "application/octet-stream" }));
  link.download = `${name}.${format.ending}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

async function copy(format) {
  const content = format.content();
  if (typeof content === "string") await navigator.clipboard.writeText(content);
  else await navigator.clipboard.write([new ClipboardItem({ "image/png": content })]);
}

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function tools(name, formats) {
  const bar = element("div", { className: "tools" });
  const status = element("span", { role: "status" });
  const actions = [
    { verb: "Save", act: save, done: "Saved." },
    { verb: "Copy", act: copy, done: "Copied." },
  ];
  for (const { verb, act, done } of actions) {
    bar.append(element("span", { textContent: verb }));
    for (const format of formats) {
      const ariaLabel = `${verb} ${format.name}`;
      const button = element("button", { textContent: format.name, ariaLabel });
      button.addEventListener("click", async () => {
        try {
          await act(format, name);
          status.textContent = done;
        } catch (error) {
          status.textContent = `The browser refused: ${error.message}`;
        }
      });
      bar.append(button);
    }
  }
  bar.append(status);
  return bar;
}

for (const section of document.querySelectorAll(".table")) {
  const header = section.querySelector("header");
  const name = header.textContent.toLowerCase().match(/[a-z0-9]+/g).join("-").slice(0, 80);
  const read = () => readTable(section.querySelector("table"));
  header.append(
    tools(name, [
      { name: "CSV", ending: "csv", prefix: BYTE_ORDER_MARK, content: () => csv(read()) },
      { name: "LaTeX", ending: "tex", content: () => latex(read()) },
    ]),
  );
}

for (const figure of document.querySelectorAll("figure")) {
  const svg = figure.querySelector("svg");
  figure.append(
    tools(figure.dataset.name, [
      { name: "SVG", ending: "svg", content: () => svgText(svg) },
      { name: "PNG", ending: "png", content: () => png(svg) },
    ]),
  );
}

let openedToPrint = [];
addEventListener("beforeprint", () => {
  openedToPrint = [...document.querySelectorAll("details:not([open])")];
  for (const fold of openedToPrint) fold.open = true;
});
addEventListener("afterprint", () => {
  for (const fold of openedToPrint) fold.open = false;
});
