// Writes and reads files through C++'s streams.
#include <fstream>
#include <mpi.h>
#include <string>
#include <vector>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    {
        std::ofstream text("text.dat"), binary("binary.dat", std::ios::binary);
        for (int i = 0; i < 500; i++)
            text << i * 0.5 << std::endl;
        std::vector<char> block(100000);
        binary.write(block.data(), static_cast<std::streamsize>(block.size()));
    }
    std::ifstream text("text.dat");
    int lines = 0;
    for (std::string line; std::getline(text, line);)
        lines++;
    MPI_Finalize();
    return lines != 500;
}
