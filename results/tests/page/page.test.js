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
  assert.match((await texts(".legend tbody tr")).join(), /restat 512dynamic/);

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

const TARGET = "s/t3[gfx1100,lds-packed,O2]";

test("growth and vanished cases are in the headline and the grid, with their commands", async () => {
  const resources = (/** @type {number} */ spills) => ({ resources: { registers: 40 + spills, spills, stack: 0 } });
  const before = changed(passing(5), 0, resources(0));
  const { page, texts } = await open(
    before,
    changed(changed(before, 0, resources(4)), 2, { lds: { reported: 2048 } }).slice(0, 9),
  );
  assert.equal(await page.title(), "wavecheck: 3 regressions");
  assert.deepEqual(await texts("h1.bad"), ["wavecheck: 3 regressions"]);
  assert.match((await texts("#detail .bad")).join(), /0 -> 4 spills, 40 -> 44 registers/);
  await page.getByRole("button", { name: "▲ 2048 B" }).click();
  assert.deepEqual(await texts(".command"), ["wavecheck t1"]);
  await page.getByRole("button", { name: "▲ vanished" }).click();
  assert.deepEqual(await texts(".command"), ["wavecheck t4"]);
});

test("a race shows both accesses with their source, and counts for its device", async () => {
  const access = (/** @type {string} */ kind, /** @type {number} */ line) => ({
    ...{ kind, thread: { id: [line], workgroup: [0] } },
    place: { file: "k.hip", line, text: `tile[${line}] ${MARKUP}` },
  });
  const message = "a long line ".repeat(40);
  const findings = [{ cause: "race", message, accesses: [access("write", 3), access("read", 5)] }];
  const race = { status: "fail", cause: "race", launched: false, message, findings };
  const { page, texts } = await open(changed(passing(5), 7, race));
  assert.deepEqual(await texts("#accesses li"), [
    `thread 3 of workgroup 0 writes at k.hip:3tile[3] ${MARKUP}`,
    `thread 5 of workgroup 0 reads at k.hip:5tile[5] ${MARKUP}`,
  ]);
  assert.ok(await page.locator("#message").evaluate((it) => it.scrollWidth <= it.clientWidth));
  assert.deepEqual((await texts("#summary tbody tr > *")).slice(0, 3), ["hip (GPU)", "9", "1"]);
});

test("the address keeps the filters and the case, through a reload and Back", async () => {
  const { page, texts, problems } = await open(passing(5));
  await page.selectOption("#target", "gfx1100");
  await page.getByTitle(TARGET).click();
  await page.reload();
  assert.deepEqual([await page.inputValue("#target"), await texts("#detail h2")], ["gfx1100", [TARGET]]);
  await page.goBack();
  assert.deepEqual(await texts("#detail h2"), ["s/t1[gfx1100,vendor,O2]"]);
  await page.goBack();
  assert.deepEqual([await page.inputValue("#target"), await page.locator(".cell").count()], ["", 10]);
  assert.deepEqual(problems, []);
});

test("a list's entry opens its case, and a row's name or a glob finds it", async () => {
  const { page, texts } = await open(passing(300), changed(passing(300), 599, { lds: { reported: 8 } }));
  await page.getByText("LDS savings").click();
  await page.getByRole("link").click();
  await page.locator("[aria-pressed=true][title^='s/t299[gfx1100,lds-packed']").waitFor();
  for (const [text, count] of Object.entries({ "s/t3[gfx1100,O2] hip (GPU)": 2, "s/t29?[*vendor": 10, "S/T1*": 222 })) {
    await page.fill("#text", text);
    assert.equal((await texts("#matrix thead th"))[0], `${count} cases`);
  }
});

test("the keyboard reaches the details in a few steps, and copies the command", async () => {
  const { page, texts } = await open(changed(passing(400), 7, FAILURE));
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.focus("#measure");
  for (const key of ["Tab", "ArrowDown", "ArrowLeft"]) await page.keyboard.press(key);
  assert.deepEqual(await texts("#detail h2"), ["s/t0[gfx942,vendor,O2]"]);
  for (const key of ["ArrowUp", "ArrowRight", "Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await page.getByText("Copied").waitFor();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "wavecheck t3");
});

test("the failure, its row's name and its details are in view in any window", async () => {
  const wide = Array.from({ length: 10 }, (_, index) =>
    passing(40)
      .filter((each) => each.lowering === "vendor")
      .map((each) => ({ ...each, lowering: `lowering-${index}`, id: each.id.replace("vendor", `lowering-${index}`) })),
  ).flat();
  const { page } = await open(changed(wide, 399, FAILURE));
  const isInView = (/** @type {Element} */ it) => {
    const { x, y, width, height } = it.getBoundingClientRect();
    return it.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  };
  for (const width of [600, 1280]) {
    await page.setViewportSize({ width, height: 720 });
    await page.reload();
    for (const selector of [".cell.fail", "#detail h2"]) assert.ok(await page.locator(selector).evaluate(isInView));
    await page.locator("#matrix").evaluate((it) => it.scrollTo(9999, 0));
    assert.ok(await page.locator("#matrix tbody th").first().evaluate(isInView), `a row's name at ${width}`);
  }
});

test("variables of one name are told apart, with their offsets and sizes", async () => {
  const layout = ["a()::tile", "b()::tile", "b()::tile", "b()::sum"].map((name, at) => ({
    name,
    offset: 8 * at,
    size: 8,
  }));
  const { texts } = await open(changed(passing(1), 1, { lds: { reported: 32, layout } }));
  assert.deepEqual(await texts(".variable"), ["a()::tile", "b()::tile #1", "b()::tile #2", "sum"]);
  assert.deepEqual(await texts(".legend tbody tr:last-child > *"), ["sum", "at 24", "8 B"]);
});

test("a filter returns to the top, and says when nothing matches", async () => {
  const { page, texts } = await open(changed(passing(400), 7, FAILURE));
  await page.locator("#matrix").evaluate((it) => it.scrollTo(0, 2000));
  await page.selectOption("#target", "gfx1100");
  assert.equal(await page.locator("#matrix").evaluate((it) => it.scrollTop), 0);
  await page.fill("#text", "nowhere");
  assert.deepEqual(await texts("#detail, #matrix p:visible"), ["No case matches.", "No case matches."]);
});
