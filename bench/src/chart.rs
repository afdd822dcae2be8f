//! Line charts as SVG.

use anyhow::Result;
use hailer_core::Tier;
use plotters::{coord::Shift, element::DashedPathElement, prelude::*};

const PANEL: (u32, u32) = (560, 400);

/// From Okabe and Ito's palette, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];

/// The console's colour and sign for each tier.
const TIERS: [(RGBColor, &str); 3] = [
    (RGBColor(0xc2, 0x30, 0x0f), "▲"),
    (RGBColor(0xa8, 0x64, 0x00), "◆"),
    (RGBColor(0x17, 0x73, 0x8a), "●"),
];

/// The height of a row of the legend, which stands below the axes so that it covers no data.
const LEGEND_ROW: i32 = 24;

/// A line with this few points shows each of them.
const MAX_MARKED_POINTS: usize = 40;

/// One panel of named lines, on axes that start at zero.
pub struct Chart {
    title: String,
    x_label: String,
    y_label: String,
    lines: Vec<Line>,
    nested: bool,
    /// Whether the points of a line are joined.
    joined: bool,
}

struct Line {
    name: String,
    points: Vec<(f64, f64)>,
    tier: Option<Tier>,
    is_dashed: bool,
}

impl Chart {
    /// An empty panel. Put the units in the labels.
    pub fn new(title: &str, x_label: &str, y_label: &str) -> Self {
        let (title, x_label, y_label) = (title.into(), x_label.into(), y_label.into());
        Self { title, x_label, y_label, lines: Vec::new(), nested: false, joined: true }
    }

    /// Draws each line thinner than the one before, so that lines which coincide all show.
    pub fn nested(self) -> Self {
        Self { nested: true, ..self }
    }

    /// Draws clouds of points in place of lines.
    pub fn dotted(self) -> Self {
        Self { joined: false, ..self }
    }

    /// Adds a line in the next colour. Points that are not finite are left out.
    pub fn line(&mut self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) {
        self.add(name, points);
    }

    /// Adds a dashed line in the next colour.
    pub fn dashed(&mut self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) {
        self.add(name, points).is_dashed = true;
    }

    /// Adds a line in the colour of a tier, with the tier's sign at each point.
    pub fn tier(&mut self, tier: Tier, points: impl IntoIterator<Item = (f64, f64)>) {
        self.add(tier.as_str(), points).tier = Some(tier);
    }

    fn add(&mut self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> &mut Line {
        let points = points.into_iter().filter(|(x, y)| x.is_finite() && y.is_finite()).collect();
        let index = self.lines.len();
        self.lines.push(Line { name: name.into(), points, tier: None, is_dashed: false });
        &mut self.lines[index]
    }

    fn points(&self) -> impl Iterator<Item = (f64, f64)> {
        self.lines.iter().flat_map(|line| line.points.iter().copied())
    }

    /// Where each line's entry in the legend begins, below the panel. The widths are estimates.
    fn legend(&self) -> Vec<(i32, i32)> {
        const LEFT: i32 = 76;
        let (mut x, mut y) = (LEFT, LEGEND_ROW / 2);
        let place = |line: &Line| {
            let width = 50 + 7 * line.name.chars().count() as i32;
            if x > LEFT && x + width > PANEL.0.cast_signed() {
                (x, y) = (LEFT, y + LEGEND_ROW);
            }
            x += width;
            (x - width, y)
        };
        self.lines.iter().map(place).collect()
    }

    fn draw(&self, area: &DrawingArea<SVGBackend<'_>, Shift>) -> Result<()> {
        let (x, y) = self.points().fold((0.0, 0.0), |(x, y), p| (p.0.max(x), p.1.max(y)));
        let [width, height] = [x, y].map(|most| if most > 0.0 { most * 1.04 } else { 1.0 });
        let (panel, legend) = area.split_vertically(PANEL.1);
        let mut chart = ChartBuilder::on(&panel)
            .caption(&self.title, ("sans-serif", 20))
            .margin(14)
            .x_label_area_size(44)
            .y_label_area_size(62)
            .build_cartesian_2d(0.0..width, 0.0..height)?;
        let tick = |value: &f64| ((value * 1e6).round() / 1e6).to_string();
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.1))
            .label_style(("sans-serif", 15))
            .x_labels(8)
            .x_label_formatter(&tick)
            .y_label_formatter(&tick)
            .x_desc(&self.x_label)
            .y_desc(&self.y_label)
            .draw()?;
        for (index, (line, (left, middle))) in self.lines.iter().zip(self.legend()).enumerate() {
            let later = if self.nested { self.lines.len() - 1 - index } else { 0 };
            let colour = line.tier.map_or(COLOURS[index % COLOURS.len()], |it| TIERS[it.index()].0);
            let style = colour.stroke_width([2, 5][later.min(1)]);
            let (points, key) =
                (line.points.iter().copied(), [(left, middle), (left + 26, middle)]);
            if self.joined && line.is_dashed {
                chart.draw_series(DashedLineSeries::new(points.clone(), 7, 5, style))?;
                legend.draw(&DashedPathElement::new(key, 7, 5, style))?;
            } else if self.joined {
                chart.draw_series(LineSeries::new(points.clone(), style))?;
                legend.draw(&PathElement::new(key, style))?;
            }
            if !self.joined || !self.nested && line.points.len() <= MAX_MARKED_POINTS {
                let size = 3 + i32::from(self.joined && line.tier.is_some());
                let outline = outline(line.tier, f64::from(size));
                let whole = |(x, y): &(f64, f64)| (x.round() as i32, y.round() as i32);
                let corners: Vec<_> = outline.iter().map(whole).collect();
                let mark = || Polygon::new(corners.clone(), colour.filled());
                chart.draw_series(points.map(|at| EmptyElement::at(at) + mark()))?;
                legend.draw(&(EmptyElement::at((left + 13, middle)) + mark()))?;
            }
            legend.draw(&Text::new(
                line.name.as_str(),
                (left + 32, middle - 5),
                ("sans-serif", 15),
            ))?;
        }
        Ok(())
    }
}

/// The corners of a tier's sign around the origin, with y downward. All else is round.
pub fn outline(tier: Option<Tier>, radius: f64) -> Vec<(f64, f64)> {
    // The fewer the corners, the farther out they must be to look as large.
    let (corners, stretch) =
        tier.map_or((12, 1.0), |it| [(3, 1.5), (4, 1.3), (12, 1.0)][it.index()]);
    let corner = |n| (std::f64::consts::TAU * f64::from(n) / f64::from(corners)).sin_cos();
    (0..corners).map(corner).map(|(x, y)| (x * radius * stretch, -y * radius * stretch)).collect()
}

/// A tier's colour, for CSS.
pub fn tier_colour(tier: Tier) -> String {
    let RGBColor(red, green, blue) = TIERS[tier.index()].0;
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// A tier's name after its sign.
pub fn tier_label(tier: Tier) -> String {
    format!("{} {tier}", TIERS[tier.index()].1)
}

/// Draws charts side by side as one SVG document, which can also stand inside HTML.
pub fn svg(charts: &[Chart]) -> Result<String> {
    let mut text = String::new();
    let panels = charts.len().max(1);
    {
        let last_row = charts.iter().flat_map(Chart::legend).map(|(_, y)| y).max().unwrap_or(0);
        let height = PANEL.1 + (last_row + LEGEND_ROW).cast_unsigned();
        let size = (PANEL.0 * u32::try_from(panels)?, height);
        let page = SVGBackend::with_string(&mut text, size).into_drawing_area();
        page.fill(&WHITE)?;
        for (chart, area) in charts.iter().zip(page.split_evenly((1, panels))) {
            chart.draw(&area)?;
        }
        page.present()?;
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiers_look_as_they_do_in_the_console() {
        let read = |path| {
            let console = concat!(env!("CARGO_MANIFEST_DIR"), "/../console/src");
            std::fs::read_to_string(format!("{console}/{path}")).unwrap()
        };
        let (styles, parts) = (read("styles/base.css"), read("ui/parts.tsx"));
        for tier in Tier::ALL {
            assert!(styles.contains(&format!("--{tier}: {};", tier_colour(tier))), "{tier}");
            assert!(parts.contains(&format!("{tier}: \"{}\"", TIERS[tier.index()].1)), "{tier}");
        }
    }
}
