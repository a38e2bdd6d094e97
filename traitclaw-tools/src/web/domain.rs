//! A host as the gate sees it, for rules such as `WebFetch(domain:docs.rs)`.

use traitclaw_core::{Subject, is_same_tool_name};
use url::{Host, Url};

use super::consent::Receiver;

/// A host in one spelling: lower case, in Punycode, with no `www.` and no final dot.
#[derive(PartialEq)]
pub(super) struct Domain(String);

impl Domain {
    pub(super) fn of(url: &Url) -> Self {
        Self::new(url.host_str().unwrap_or_default())
    }

    fn new(host: &str) -> Self {
        let host = Host::parse(host).map_or_else(|_| host.to_lowercase(), |host| host.to_string());
        let host = host.trim_end_matches('.');
        Self(host.strip_prefix("www.").filter(|rest| rest.contains('.')).unwrap_or(host).into())
    }

    pub(super) fn receiver(&self) -> Receiver {
        Receiver(self.0.clone())
    }

    fn fits(&self, tool: &str, pattern: &str, with_subdomains: bool) -> bool {
        if !is_same_tool_name(tool, "WebFetch") {
            return false;
        }
        let pattern = pattern.strip_prefix("domain:").unwrap_or(pattern).trim();
        let (with_subdomains, name) = match pattern.strip_prefix("*.") {
            Some(name) => (true, name),
            None => (with_subdomains, pattern),
        };
        // People also write a whole URL, or a port.
        let url = if name.contains("://") { name.into() } else { format!("http://{name}") };
        let named = Url::parse(&url).map_or_else(|_| Self::new(name), |url| Self::of(&url));
        pattern == "*"
            || *self == named
            || (with_subdomains
                && self.0.strip_suffix(&named.0).is_some_and(|sub| sub.ends_with('.')))
    }
}

impl Subject for Domain {
    fn is_covered_by(&self, tool: &str, pattern: &str) -> bool {
        self.fits(tool, pattern, true)
    }

    fn is_allowed_by(&self, tool: &str, pattern: &str) -> bool {
        self.fits(tool, pattern, false)
    }

    fn pattern(&self) -> String {
        format!("domain:{}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn denial_covers_subdomains_and_leave_does_not() {
        for (url, pattern, denied, allowed) in [
            ("https://DOCS.rs./x", "domain:docs.rs", true, true),
            ("https://www.docs.rs", "domain:Docs.RS", true, true),
            ("https://docs.rs", "https://docs.rs/", true, true),
            ("https://a.docs.rs", "domain:docs.rs", true, false),
            ("https://a.docs.rs", "domain:*.docs.rs", true, true),
            ("https://bücher.example", "domain:bücher.example", true, true),
            ("https://notdocs.rs", "domain:*.docs.rs", false, false),
            ("https://docs.rs.other.example", "domain:docs.rs", false, false),
            ("https://docs.rs@other.example", "domain:docs.rs", false, false),
        ] {
            let domain = Domain::of(&url.parse().unwrap());
            assert_eq!(domain.is_covered_by("WebFetch", pattern), denied, "{url} {pattern}");
            assert_eq!(domain.is_allowed_by("WebFetch", pattern), allowed, "{url} {pattern}");
        }
    }
}
