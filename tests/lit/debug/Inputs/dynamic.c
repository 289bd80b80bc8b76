int main(int count, char **arguments) {
  int len = count + 3;
  int squares[len];
  for (int index = 0; index < len; index++)
    squares[index] = index * index;
  return squares[0];
}
