// The HTML report in a real browser. scripts/page sets BROWSER and WAVECHECK.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const MARKUP = `</script><img src=x onerror="document.title='run'"><!-- &amp; é`;

const folder = mkdtempSync(join(tmpdir(), "wavecheck-page-"));
const browser = await chromium.launch({ executablePath: process.env.BROWSER });
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** Each of `tests` tests under two lowerings, all passing. @param {number} tests */
function passing(tests) {
  const layout = [
    { name: "early", offset: 0, size: 256 },
    { name: "late", offset: 0, size: 128 },
    { name: MARKUP, offset: 256, size: 256 },
    { name: "rest", offset: 512, size: 0 },
  ];
  return Array.from({ length: 2 * tests }, (_, index) => {
    const [name, isVendor] = [`t${index >> 1}`, index % 2 === 0];
    const [target, lowering] = [index % 4 < 2 ? "gfx942" : "gfx1100", isVendor ? "vendor" : "lds-packed"];
    return {
      ...{ id: `s/${name}[${target},${lowering},O2]`, suite: "s", test: name, target, lowering, opt: "O2" },
      ...{ params: {}, device: "hip", model: "GPU", launched: true, status: "pass", rerun: `wavecheck ${name}` },
      lds: isVendor ? { reported: 1024 } : { reported: 512, layout },
      timing: { median_us: isVendor ? 40 : 30, spread_us: 1, samples: 20 },
    };
  });
}

/** @param {object[]} cases @param {number} index @param {object} changes */
function changed(cases, index, changes) {
  return cases.map((each, at) => (at === index ? { ...each, ...changes } : each));
}

/** Opens the report of these nights. @param {object[][]} nights */
async function open(...nights) {
  const files = nights.map((cases, day) => {
    const run = { started: `2026-01-0${day + 1}T02:00:00Z`, toolchain: { llvm: `22.1.${day}` } };
    writeFileSync(join(folder, `${day}.json`), JSON.stringify({ format: 1, run, cases }));
    return `${day}.json`;
  });
  rmSync(join(folder, "page.html"), { force: true });
  spawnSync(process.env.WAVECHECK ?? "wavecheck", ["report", ...files, "--html", "page.html"], { cwd: folder });

  const [page, address] = [await browser.newPage(), pathToFileURL(join(folder, "page.html")).href];
  /** Errors, and requests for anything but the page. @type {string[]} */
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.url() === address || problems.push(request.url()));
  page.setDefaultTimeout(120_000);
  await page.goto(address);
  const texts = (/** @type {string} */ selector) => page.locator(selector).allTextContents();
  return { page, problems, texts };
}

const FAILURE = { status: "fail", cause: "mismatch", message: MARKUP };

test("ten cases: the failure comes first, with its detail as text", async () => {
  const { page, problems, texts } = await open(changed(passing(5), 7, FAILURE));
  assert.equal(await page.title(), "wavecheck: 1 case did not go as expected");
  assert.deepEqual(await texts("#matrix thead th"), ["10 cases", "vendor", "lds-packed"]);
  assert.deepEqual((await texts(".cell")).slice(0, 4), ["1024 B", "mismatch", "1024 B", "512 B"]);
  assert.deepEqual(await texts("#detail pre"), [MARKUP, "wavecheck t3"]);
  assert.equal(await page.locator("img").count(), 0);
  assert.deepEqual(problems, []);
});

test("a click shows the layouts to scale, and the figures against vendor", async () => {
  const { page, texts } = await open(passing(5));
  await page.getByTitle("s/t2[gfx942,lds-packed,O2]").click();
  assert.deepEqual(await texts("#detail h2"), ["s/t2[gfx942,lds-packed,O2]"]);
  assert.deepEqual(await texts("#lowerings tr:nth-child(2) td"), ["pass", "512 B", "-512 B", "–", "30.0 µs", "0.75×"]);
  assert.match((await texts("figcaption")).join(), /dynamic rest at 512/);

  const boxes = (await page.locator(".extent, .variable").all()).map((each) => each.boundingBox());
  const [vendor, packed, early, next, late] = await Promise.all(boxes);
  assert.ok(vendor && packed && early && next && late);
  const inBytes = (/** @type {number} */ pixels) => Math.round((1024 * pixels) / vendor.width);
  assert.deepEqual([packed.width, early.width, late.width, next.x - early.x].map(inBytes), [512, 256, 128, 256]);
  assert.ok(late.x === early.x && late.y >= early.y + early.height, "variables that overlap are both visible");

  await page.selectOption("#measure", "time against vendor");
  assert.deepEqual((await texts(".cell")).slice(0, 2), ["1.00×", "0.75×"]);
});

test("several nights give a history, and say since when", async () => {
  const [good, bad] = [passing(5), changed(passing(5), 7, FAILURE)];
  const { page, texts } = await open(good, bad, changed(bad, 2, { lds: { reported: 2048 } }));
  assert.deepEqual(await texts("#history .badge"), ["fail", "fail", "pass"]);
  assert.match((await texts("#detail p")).join(), /since 2026-01-02.*llvm: 22.1.0 -> 22.1.1/);
  await page.selectOption("#status", "regressed");
  assert.deepEqual(await texts(".cell:not(.dimmed)"), ["▲ 2048 B"]);
});

test("ten thousand cases are drawn in parts, and filtered as a whole", async () => {
  const { page, problems, texts } = await open(changed(passing(5000), 9999, FAILURE));
  const count = async () => (await texts("#matrix thead th"))[0];
  assert.equal(await count(), "10000 cases");
  assert.equal(await page.locator(".cell").count(), 400);
  await page.getByText("Show more").click();
  assert.equal(await page.locator(".cell").count(), 800);

  await page.selectOption("#target", "gfx1100");
  assert.equal(await count(), "5000 cases");
  await page.fill("#text", "T499 packed");
  assert.equal(await count(), "6 cases");
  await page.selectOption("#status", "not as expected");
  assert.deepEqual(await texts(".cell:not(.dimmed)"), ["mismatch"]);
  assert.deepEqual(problems, []);
});

test("a run with no case still makes a page", async () => {
  const { page, problems } = await open([]);
  assert.equal(await page.title(), "wavecheck: no case ran");
  assert.deepEqual(problems, []);
});
