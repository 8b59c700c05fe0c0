fn sent<T: Send>() {}

fn main() {
    sent::<anygpu::Guard>();
    sent::<anygpu::Loan<'_>>();
}
