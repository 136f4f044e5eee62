//! `ip`: IPv4 and IPv6 addresses.
//!
//! A value is stored as a term of sixteen bytes, an IPv4 address as the IPv6 address that it maps
//! to. A block such as `10.0.0.0/8` is therefore a range of terms.

use std::cmp::Ordering;
use std::net::{IpAddr, Ipv6Addr};

use super::family::{Converted, Family, TermFamily, is_not};
use super::{Properties, Storage, TermMatch, ValueKind};
use crate::definition::{Definition, Parameter};
use crate::json::Scalar;
use crate::settings::Settings;
use crate::{Field, Result};

pub(super) struct Ip;

impl Family<'static> for Ip {
    const PROPERTIES: Properties = Properties {
        is_comparable: true,
        is_scored: false,
        has_digests: false,
        always_records_presence: false,
        named_formats: &[],
        compound: None,
    };

    fn storage(&self) -> Storage {
        Storage::Terms
    }

    fn value_kind(&self) -> ValueKind<'static> {
        ValueKind::Ip
    }

    fn parameter(&self, name: &str) -> Option<Parameter> {
        Parameter::of_parsed_value(name)
    }

    fn configure(&self, _: &mut Field, _: &Definition, _: &Settings) -> Result<()> {
        Ok(())
    }

    fn convert<'a>(&self, _: &Field, value: &'a Scalar) -> Result<Converted<'a>, String> {
        let text = value.text();
        self.parse(text).map(Converted::Bytes).ok_or_else(|| is_not(text, "an IP address"))
    }
}

impl TermFamily for Ip {
    fn show(&self, term: &[u8]) -> String {
        format_ip(term)
    }

    fn parse(&self, text: &str) -> Option<Vec<u8>> {
        parse_ip(text).map(Vec::from)
    }

    fn equal(&self, field: &Field, text: &str) -> Result<TermMatch, String> {
        let (first, last) = parse_block(text).ok_or_else(|| not_an_address(field, text))?;
        Ok(TermMatch::Range(first.to_be_bytes().into(), last.to_be_bytes().into()))
    }

    fn bound(&self, field: &Field, text: &str) -> Result<(Vec<u8>, Ordering), String> {
        Ok((self.parse(text).ok_or_else(|| not_an_address(field, text))?, Ordering::Equal))
    }
}

/// An address as its field stores it: without the zone that may follow one of IPv6.
pub fn parse_ip(text: &str) -> Option<[u8; 16]> {
    let zoned = || text.split_once('%')?.0.parse().ok().map(IpAddr::V6);
    Some(match text.parse().ok().or_else(zoned)? {
        IpAddr::V4(address) => address.to_ipv6_mapped().octets(),
        IpAddr::V6(address) => address.octets(),
    })
}

/// The inverse of [`parse_ip`].
pub fn format_ip(stored: &[u8]) -> String {
    Ipv6Addr::from(<[u8; 16]>::try_from(stored).unwrap_or_default()).to_canonical().to_string()
}

/// The first and last address of a block such as `10.0.0.0/8`, or of one address.
fn parse_block(text: &str) -> Option<(u128, u128)> {
    let (address, bits) =
        text.split_once('/').map_or((text, None), |(address, bits)| (address, Some(bits)));
    let width: u32 = if address.contains(':') { 128 } else { 32 };
    let free = width.checked_sub(bits.map_or(Some(width), |bits| bits.parse().ok())?)?;
    let (address, hosts) =
        (u128::from_be_bytes(parse_ip(address)?), u128::MAX.unbounded_shr(128 - free));
    Some((address & !hosts, address | hosts))
}

fn not_an_address(field: &Field, text: &str) -> String {
    format!("[{}] holds IP addresses, and [{text:.60}] is not one", field.name)
}
