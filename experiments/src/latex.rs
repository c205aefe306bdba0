//! Text as LaTeX that pdfLaTeX compiles without any package.

/// Characters that have a command in math mode.
#[rustfmt::skip]
const MATH_COMMANDS: &[(char, &str)] = &[
    ('α', "alpha"), ('β', "beta"), ('γ', "gamma"), ('δ', "delta"), ('ε', "varepsilon"), ('ϵ', "epsilon"),
    ('ζ', "zeta"), ('η', "eta"), ('θ', "theta"), ('ι', "iota"), ('κ', "kappa"), ('λ', "lambda"),
    ('μ', "mu"), ('µ', "mu"), ('ν', "nu"), ('ξ', "xi"), ('π', "pi"), ('ρ', "rho"),
    ('σ', "sigma"), ('ς', "varsigma"), ('τ', "tau"), ('υ', "upsilon"), ('φ', "varphi"), ('ϕ', "phi"),
    ('χ', "chi"), ('ψ', "psi"), ('ω', "omega"), ('Γ', "Gamma"), ('Δ', "Delta"), ('Θ', "Theta"),
    ('Λ', "Lambda"), ('Ξ', "Xi"), ('Π', "Pi"), ('Σ', "Sigma"), ('Υ', "Upsilon"), ('Φ', "Phi"),
    ('Ψ', "Psi"), ('Ω', "Omega"), ('ℓ', "ell"), ('×', "times"), ('±', "pm"), ('·', "cdot"),
    ('≤', "leq"), ('≥', "geq"), ('≠', "neq"), ('≈', "approx"), ('∞', "infty"), ('√', "surd"),
    ('→', "rightarrow"), ('∂', "partial"),
];
/// The Latin letters below U+017F that the default font encoding lacks.
const MISSING_LETTERS: &str = "ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų";
/// The other characters beyond ASCII that it has.
const TEXT_SYMBOLS: &str = "¡¢£¥§©®°¹²³¼½¾¿–—‘’“”…†‰€™ȘșȚț";

pub fn escape(text: &str) -> String {
    // Two hyphens would join into a dash.
    text.chars().map(escape_character).collect::<String>().replace("--", "-{}-").replace("--", "-{}-")
}

fn escape_character(character: char) -> String {
    if let Some((_, command)) = MATH_COMMANDS.iter().find(|(symbol, _)| *symbol == character) {
        return format!("$\\{command}$");
    }
    match character {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{character}"),
        // At the start of a row these would be read as options of the line break before it.
        '[' | '*' => format!("{{{character}}}"),
        '\\' => "\\textbackslash{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '`' => "\\textasciigrave{}".into(),
        '<' => "\\textless{}".into(),
        '>' => "\\textgreater{}".into(),
        '|' => "\\textbar{}".into(),
        '−' => "$-$".into(),
        '₀'..='₉' => format!("$_{}$", u32::from(character) - u32::from('₀')),
        _ if character.is_whitespace() => " ".into(),
        ' '..='}' | 'À'..='ž' if !MISSING_LETTERS.contains(character) => character.into(),
        _ if TEXT_SYMBOLS.contains(character) => character.into(),
        // XeLaTeX and LuaLaTeX define \Umathchar, and take any character. pdfLaTeX shows its code point.
        _ => format!("{{\\ifdefined\\Umathchar {character}\\else(U+{:04X})\\fi}}", u32::from(character)),
    }
}

#[cfg(test)]
mod tests {
    use super::escape;

    #[test]
    fn characters_that_pdflatex_lacks_become_commands() {
        assert_eq!(escape("PEP α=0.5, CO₂ ≤ 3 µg"), r"PEP $\alpha$=0.5, CO$_2$ $\leq$ 3 $\mu$g");
        assert_eq!(escape("Größe in °C"), "Größe in °C");
        assert_eq!(escape("a---b"), "a-{}-{}-b");
        assert_eq!(escape("水"), r"{\ifdefined\Umathchar 水\else(U+6C34)\fi}");
    }
}
