"""A participant in a browser, who uses only what the page shows and what it plays."""

from playwright.sync_api import expect

# Notes the level in each ear of whatever is played, plays it fast, and meters the output.
_EARS = """
window.played = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function () {
  const channels = Array.from({ length: this.buffer.numberOfChannels }, (_, at) => at);
  const rms = (x) => Math.sqrt(x.reduce((sum, sample) => sum + sample * sample, 0) / x.length);
  played.push(channels.map((at) => rms(this.buffer.getChannelData(at))));
  this.playbackRate.value = window.speed ?? 50;
  start.call(this);
};
const connect = AudioNode.prototype.connect;
AudioNode.prototype.connect = function (target) {
  if (target instanceof AudioDestinationNode) {
    window.meter ??= new AnalyserNode(this.context, { fftSize: 4096 });
    connect.call(this, meter);
  }
  return connect.call(this, target);
};
window.outputPeak = () => {
  const samples = new Float32Array(meter.fftSize);
  meter.getFloatTimeDomainData(samples);
  return Math.max(...samples.map(Math.abs));
};
"""

expect.set_options(timeout=20_000)


class MouseUser:
    """`on_screen(page)` is called at each screen that this participant waits for."""

    def __init__(self, context, url, on_screen=lambda page: None):
        self.page, self.on_screen = context.new_page(), on_screen
        self.page.add_init_script(_EARS)
        self.page.goto(url)

    @property
    def played(self):
        return self.page.evaluate("played")

    def button(self, name):
        return self.page.get_by_role("button", name=name)

    def activate(self, control):
        control.click()

    def press(self, name):
        self.activate(self.button(name))

    def sees(self, heading):
        expect(self.page.get_by_role("heading", level=1)).to_contain_text(heading)
        self.on_screen(self.page)

    def is_told(self, text):
        expect(self.page.get_by_role("alert").filter(has_text=text)).to_be_visible()
        self.on_screen(self.page)

    def tick_all(self):
        for box in self.page.get_by_role("checkbox").all():
            self.activate(box)

    def consent(self):
        self.sees("Welcome")
        self.tick_all()
        self.press("Start")

    def listen(self):
        """Play to the end, and return the RMS in each ear."""
        expect(self.button("Play")).to_be_enabled()
        self.press("Play")
        expect(self.page.get_by_role("status")).to_contain_text("Heard")
        return self.played[-1]

    def get_ready(self):
        self.sees("Get ready")
        self.tick_all()
        self.press("Continue")

    def check_headphones(self, *, for_left="Left ear", for_right="Right ear"):
        for number in range(1, 5):
            self.sees(f"Headphone check: {number} of 4")
            left, right = self.listen()
            assert (left == 0) != (right == 0)
            self.press(for_left if left else for_right)

    def set_volume(self):
        self.sees("Set your volume")
        self.listen()
        self.press("The volume is comfortable")

    def set_up(self):
        self.get_ready()
        self.check_headphones()
        self.set_volume()

    def begin(self, heading):
        self.sees(heading)
        self.press("Begin")

    def rate(self, values):
        for slider, value in zip(self.page.get_by_role("slider").all(), values, strict=False):
            self.set_slider(slider, value)

    def set_slider(self, slider, value):
        box = slider.bounding_box()
        thumb = 40
        x = thumb / 2 + value / 100 * (box["width"] - thumb)
        slider.click(position={"x": x, "y": box["height"] / 2})

    def choose(self, index):
        self.page.get_by_role("radio").nth(index).click()

    def save(self):
        self.press("Save and continue")


class KeyboardUser(MouseUser):
    """Reaches everything with Tab, and never clicks."""

    def tab_to(self, control):
        for _ in range(20):
            if control.evaluate("element => element.matches(':focus-within')"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"Tab does not reach {control}")

    def activate(self, control):
        self.tab_to(control)
        self.page.keyboard.press("Space")

    def set_slider(self, slider, value):
        self.tab_to(slider)
        tens, units = divmod(value, 10)
        keys = ["Enter"] if value == 50 else ["Home", *["PageUp"] * tens, *["ArrowRight"] * units]
        for key in keys:
            self.page.keyboard.press(key)

    def choose(self, index):
        self.tab_to(self.page.get_by_role("group"))
        row, column = divmod(index, 5)
        for key in ["Space", *["ArrowDown"] * row, *["ArrowRight"] * column]:
            self.page.keyboard.press(key)
