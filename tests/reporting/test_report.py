import os
import shutil
from dataclasses import replace

import polars as pl
import pytest
from selenium import webdriver
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.support.wait import WebDriverWait

import penchant
from penchant.reporting import page
from tests.logs import model_of, shopping

pytestmark = pytest.mark.xdist_group("options-personal")
MARKUP = "</script><img src=x onerror=document.title=1><b>"


def newcomers(people=30):
    return shopping(people, seed=1).with_columns(person="new " + pl.col("person"))


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver) and not os.environ.get("CI"):
        pytest.skip("This needs chromium and chromedriver on the PATH.")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = (
        "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update "
        "disable-sync"
    )
    for flag in flags.split() + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


def visit(browser, path, width):
    browser.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride", {"width": width, "height": 2400, "deviceScaleFactor": 1, "mobile": False}
    )
    browser.get(path.as_uri())
    WebDriverWait(browser, 30).until(lambda _: browser.execute_script("return document.body.dataset.ready"))
    return lambda selector: browser.find_element("css selector", selector)


@pytest.mark.parametrize("width", [1200, 360])
def test_the_page_works_offline_and_markup_stays_text(browser, tmp_path, width):
    model, log = model_of("options"), newcomers().with_columns(pl.col("person").replace("new p007", MARKUP))
    number = replace(model.encoder.option.numbers[0], name=MARKUP)
    option = replace(model.encoder.option, numbers=(number, *model.encoder.option.numbers[1:]))
    log = log.rename({model.encoder.option.numbers[0].name: MARKUP})
    report = penchant.report(replace(model, encoder=replace(model.encoder, option=option)), log)
    report.save(tmp_path / "page.html")
    find = visit(browser, tmp_path / "page.html", width)

    assert find(".answers strong").text == f"{report.accuracy.evaluation.summary['personal']['top1'].value:.0%}"
    assert all(
        find(f"#{plot} .scatterlayer .point") for plot in ("curve", "calibration", "features", "people", "person")
    )
    find("#search").send_keys("onerror")
    assert find("#who").text == MARKUP
    assert MARKUP in find("#effects").text
    assert MARKUP[:20] in find("#features").text
    drawn = browser.execute_script("return document.getElementById('person').data[2].y")
    assert drawn == pytest.approx(report.person(MARKUP).data[2].y, abs=0.05)
    ActionChains(browser).move_to_element(find("#people .point:last-child")).pause(0.2).click().perform()
    WebDriverWait(browser, 10).until(lambda _: find("#who").text.startswith("new"))

    assert browser.execute_script("return document.querySelectorAll('main img, main b').length") == 0
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []


def test_a_crowded_page_keeps_to_its_size_and_holds_those_asked_for(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "PEOPLE_BYTES", 1_500)
    penchant.report(model_of("options"), newcomers()).save(tmp_path / "page.html", show=["new p029"])
    find = visit(browser, tmp_path / "page.html", 900)
    assert browser.execute_script("return packed.length") <= 1_500
    assert find("#who").text == "new p029"
    assert "has room for" in find("main").text


def test_people_seen_in_training_are_never_passed_off_as_held_out(tmp_path):
    model_of("options").save(tmp_path / "model")
    model, renamed = penchant.load(tmp_path / "model"), shopping().with_columns(person="other " + pl.col("person"))
    for log in (shopping(), renamed.reverse(), shopping(30, seed=1), pl.concat([shopping(), newcomers(3)])):
        report = penchant.report(model, log)
        assert not report.held_out
        assert repr(report).startswith("Seen in training")
    assert not penchant.report(replace(model, roster=None), newcomers()).held_out

    alone, mixed = (penchant.report(model, log) for log in (newcomers(), pl.concat([shopping(), newcomers()])))
    assert alone.held_out
    assert mixed.held_out
    assert mixed.accuracy.own.log_loss == pytest.approx(alone.accuracy.own.log_loss, abs=1e-4)


def test_belief_narrows_and_each_plot_stands_alone():
    report = penchant.report(model_of("options"), newcomers())
    low, high, _ = report.person("new p001").data[:3]
    assert high.y[-1] - low.y[-1] < 0.7 * (high.y[0] - low.y[0])
    assert [
        len(plot.data) for plot in (report.learning_curve(), report.calibration(), report.features(), report.people())
    ] == [2] * 4
    with pytest.raises(penchant.InputError, match="no person 'nobody'"):
        report.person("nobody")


def test_things_print_in_a_terminal_and_in_a_notebook():
    model = model_of("options")
    person = model.meet(shopping(1))
    assert "price" in repr(model)
    assert "stranger" in repr(model.meet())
    assert "taste_0_mean" in repr(person)
    assert "<td>taste_0_mean</td>" in person._repr_html_()
    assert "&lt;b&gt;" in replace(model, actions=("<b>",))._repr_html_()
